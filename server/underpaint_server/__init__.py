"""The local server that the plug-ins talk to, and the `underpaint` command."""
