"""Putting the plug-ins into the editors' folders, and taking them out."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from underpaint_common.home import PLUGIN_SETTINGS
from underpaint_installer.editors import Krita

_SHARED = ("msgpack", "underpaint_client", "underpaint_common")
PACKAGES = (*_SHARED, "underpaint_gimp", "underpaint_krita")

_NAME = "underpaint"
_DESKTOP_ENTRY = f"""[Desktop Entry]
Type=Service
ServiceTypes=Krita/PythonPlugin
X-KDE-Library={_NAME}
X-Python-2-Compatible=false
Name=Underpaint
Comment=Split a painting into flat shapes and paintable texture controls
"""


@dataclass(frozen=True)
class Payload:
    packages: Mapping[str, Path]  # the folder of each of PACKAGES
    home: Path
    command: Sequence[str]

    def copy_to(self, folder: Path, plugin: str, launcher: str) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        pure_python = shutil.ignore_patterns("__pycache__", "*.so", "*.pyd")  # built for another Python
        for name in (*_SHARED, plugin):
            shutil.copytree(self.packages[name], folder / name, ignore=pure_python)
        settings = {"home": str(self.home), "command": list(self.command)}
        (folder / PLUGIN_SETTINGS).write_text(json.dumps(settings, indent=2), "utf-8")
        # Last, so that an editor never loads half a plug-in.
        (folder / plugin / "launcher.py").chmod(0o755)
        (folder / plugin / "launcher.py").rename(folder / launcher)


def add_to_gimp(settings: Path, payload: Payload) -> None:
    payload.copy_to(settings / "plug-ins" / _NAME, "underpaint_gimp", f"{_NAME}.py")


def remove_from_gimp(settings: Path) -> None:
    shutil.rmtree(settings / "plug-ins" / _NAME, ignore_errors=True)


def add_to_krita(krita: Krita, payload: Payload) -> None:
    payload.copy_to(krita.resources / "pykrita" / _NAME, "underpaint_krita", "__init__.py")
    (krita.resources / "pykrita" / f"{_NAME}.desktop").write_text(_DESKTOP_ENTRY, "utf-8")
    _set_enabled(krita.kritarc, True)


def remove_from_krita(krita: Krita) -> None:
    shutil.rmtree(krita.resources / "pykrita" / _NAME, ignore_errors=True)
    (krita.resources / "pykrita" / f"{_NAME}.desktop").unlink(missing_ok=True)
    if krita.kritarc.exists():
        _set_enabled(krita.kritarc, False)


def _set_enabled(kritarc: Path, enabled: bool) -> None:
    """As bytes, and only our own line: KDE's format is not quite INI, and the file is the artist's."""
    kritarc = kritarc.resolve()
    text = kritarc.read_bytes() if kritarc.exists() else b""
    key = f"enable_{_NAME}=".encode()
    text = re.sub(rb"(?m)^" + key + rb".*\n?", b"", text)
    if enabled:
        text, found = re.subn(rb"(?m)^\[python\](\r?\n)", rb"\g<0>" + key + rb"true\1", text, count=1)
        text += b"" if found else b"\n[python]\n" + key + b"true\n"
    kritarc.parent.mkdir(parents=True, exist_ok=True)
    draft = kritarc.with_name("kritarc.underpaint")
    draft.touch(0o600)
    draft.write_bytes(text)
    draft.replace(kritarc)
