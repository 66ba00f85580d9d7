"""What the engine, the server and the plug-ins must agree on. It runs inside the editors too."""

__version__ = "0.1.0"
