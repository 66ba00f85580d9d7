"""Where Underpaint keeps its private environment, its log and its connection file."""

import os
import sys
from pathlib import Path

SERVER_LOG = "server.log"
PLUGIN_SETTINGS = "installation.json"  # beside the copied packages in each plug-in's folder


def default_home() -> Path:
    chosen = os.environ.get("UNDERPAINT_HOME")
    return Path(chosen).absolute() if chosen else data_folder() / "underpaint"


def data_folder() -> Path:
    """The installer needs this before any library is installed."""
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"])
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
