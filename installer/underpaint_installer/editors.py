"""Finding the folders in which GIMP 3 and Krita keep a user's settings."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from underpaint_common.home import data_folder


@dataclass(frozen=True)
class Krita:
    resources: Path  # holds pykrita
    kritarc: Path


def find_gimps() -> list[Path]:
    """Each folder holds plug-ins."""
    if chosen := os.environ.get("GIMP3_DIRECTORY"):
        return [Path.home() / chosen]
    settings = _by_platform(windows="APPDATA", mac="Application Support") / "GIMP"
    found = sorted(settings.glob("3.*"))
    # A GIMP that has never run has no folder yet. Making one would keep it from importing older settings.
    if not found and not any(settings.glob("2.*")) and (program := shutil.which("gimp")):
        said = subprocess.run([program, "--version"], capture_output=True, text=True, errors="replace").stdout
        found = [settings / version for version in re.findall(r" (3\.\d+)\.", said)[:1]]
    return found


def find_kritas() -> list[Krita]:
    kritarc = _usual_kritarc()
    text = kritarc.read_text("utf-8", "replace") if kritarc.exists() else ""
    moved = re.search(r"^ResourceDirectory=(.+)$", text, re.MULTILINE)
    usual = (Path(os.environ["APPDATA"]) if sys.platform == "win32" else data_folder()) / "krita"
    resources = Path(moved[1].strip()) if moved else usual
    return [Krita(resources, kritarc)] if text or resources.is_dir() or shutil.which("krita") else []


def gimp_at(folder: Path) -> Path:
    folder = folder.absolute()
    return folder.parent if folder.name == "plug-ins" else folder


def krita_at(folder: Path) -> Krita:
    folder = folder.absolute()
    resources = folder.parent if folder.name == "pykrita" else folder
    if resources.parts[-3:] == (".local", "share", "krita") and not resources.is_relative_to(data_folder()):
        return Krita(resources, resources.parents[2] / ".config" / "kritarc")  # another home's
    return Krita(resources, _usual_kritarc())


def _usual_kritarc() -> Path:
    return _by_platform(windows="LOCALAPPDATA", mac="Preferences") / "kritarc"


def _by_platform(windows: str, mac: str) -> Path:
    if sys.platform == "win32":
        return Path(os.environ[windows])
    if sys.platform == "darwin":
        return Path.home() / "Library" / mac
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
