"""Installing and uninstalling, step by step."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from underpaint_common.connection import FILES, find_server
from underpaint_common.errors import UnderpaintError
from underpaint_common.home import SERVER_LOG
from underpaint_installer import environment, plugins
from underpaint_installer.editors import Krita

SAMPLE_FILES = ("sample.ora", "sample.sheet.png")

_ENVIRONMENT = "environment"
_RECORD = "editors.json"  # where the plug-ins went, for uninstalling

_NO_EDITOR = """No GIMP 3 or Krita was found. Install one, start it once, and run this again;
or name its settings folder with --gimp-dir or --krita-dir."""


def install(project: Path, home: Path, gimps: list[Path], kritas: list[Krita]) -> None:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    stop_server(home)
    print(f"Installing into {home}", flush=True)
    environment.install(home / _ENVIRONMENT, str(project))
    python = environment.python_in(home / _ENVIRONMENT)
    print(f"The command line is {python.with_name('underpaint')}")
    connect_editors(python, home, gimps, kritas)


def connect_editors(python: Path, home: Path, gimps: list[Path], kritas: list[Krita]) -> None:
    """Everything that comes after the environment."""
    command = [str(python), "-I", "-m", "underpaint_server"]
    payload = plugins.Payload(locate_packages(python), home, command)
    # Editors from earlier runs too, or they would be left with a plug-in older than the server.
    known_gimps, known_kritas = _recorded(home)
    gimps = list(dict.fromkeys(gimps + [each for each in known_gimps if each.is_dir()]))
    kritas = list(dict.fromkeys(kritas + [each for each in known_kritas if each.resources.is_dir()]))
    record = {"gimp": gimps, "krita": [[each.resources, each.kritarc] for each in kritas]}
    (home / _RECORD).write_text(json.dumps(record, default=str), "utf-8")
    for gimp in gimps:
        plugins.add_to_gimp(gimp, payload)
        print(f"Added to GIMP, in {gimp}. Restart it, then use Filters > Decompose Style.")
    for krita in kritas:
        plugins.add_to_krita(krita, payload)
        print(f"Added to Krita, in {krita.resources}. Restart it, then use Filter > Decompose Style.")
    print("Trying it out." if gimps or kritas else _NO_EDITOR, flush=True)
    try:
        if subprocess.run([python, "-I", "-m", "underpaint_installer.sample", home, *command]).returncode:
            raise UnderpaintError("Underpaint is installed, but the sample failed for the reason above.")
    finally:
        stop_server(home)


def uninstall(home: Path, gimps: list[Path], kritas: list[Krita]) -> None:
    stop_server(home)
    known_gimps, known_kritas = _recorded(home)
    for gimp in gimps + known_gimps:
        plugins.remove_from_gimp(gimp)
    for krita in kritas + known_kritas:
        plugins.remove_from_krita(krita)
    # By name, since the home may be a folder that holds other things.
    if (home / _ENVIRONMENT / "pyvenv.cfg").exists():
        shutil.rmtree(home / _ENVIRONMENT)
    for name in (*FILES, _RECORD, SERVER_LOG, *SAMPLE_FILES):
        (home / name).unlink(missing_ok=True)
    with suppress(OSError):
        home.rmdir()
    print("Underpaint is uninstalled. Your pictures, their layer stacks and your own looks and styles are untouched.")


def locate_packages(python: Path) -> dict[str, Path]:
    script = (
        "import importlib.util as u, json, sys; print(json.dumps({n: u.find_spec(n).origin for n in sys.argv[1:]}))"
    )
    found = json.loads(subprocess.check_output([python, "-I", "-c", script, *plugins.PACKAGES]))
    return {name: Path(origin).parent for name, origin in found.items()}


def stop_server(home: Path) -> None:
    """The lock on the connection file proves that the process id in it is still the server's."""
    if address := find_server(home):
        os.kill(address.pid, signal.SIGTERM)
        deadline = time.monotonic() + 10
        while find_server(home) and time.monotonic() < deadline:
            time.sleep(0.05)


def _recorded(home: Path) -> tuple[list[Path], list[Krita]]:
    try:
        record = json.loads((home / _RECORD).read_text("utf-8"))
    except (FileNotFoundError, ValueError):
        return [], []
    return list(map(Path, record["gimp"])), [Krita(*map(Path, each)) for each in record["krita"]]
