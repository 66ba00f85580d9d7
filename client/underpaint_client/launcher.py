"""Finding the running server, or starting one."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from underpaint_common.connection import Address, find_server
from underpaint_common.errors import UnderpaintError
from underpaint_common.home import PLUGIN_SETTINGS, SERVER_LOG

_START_SECONDS = 60
_RIVAL_SECONDS = 2  # another editor's server may have won the lock and be about to publish
_LARGEST_LOG = 2**20
_REINSTALL = "Run install.py again."

# An editor's environment points at its own Python and libraries, which would break the server's.
_KEPT = {
    *("HOME", "LANG", "LOGNAME", "PATH", "TEMP", "TMP", "TMPDIR", "TZ", "USER", "OMP_NUM_THREADS"),
    *("APPDATA", "LOCALAPPDATA", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "USERNAME", "USERPROFILE"),
    *("ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "XDG_CACHE_HOME"),  # for models
}
_KEPT_PREFIXES = ("CUDA_", "HF_", "HIP_", "HSA_", "LC_", "PYTORCH_", "UNDERPAINT_")


@dataclass(frozen=True)
class Installation:
    home: Path
    command: tuple[str, ...]  # runs `underpaint`

    @classmethod
    def of_plugin(cls) -> Installation:
        """As `install.py` wrote it beside this copy of the client."""
        try:
            settings = json.loads((Path(__file__).parents[1] / PLUGIN_SETTINGS).read_text(encoding="utf-8"))
            return cls(Path(settings["home"]), tuple(settings["command"]))
        except (OSError, ValueError, KeyError) as error:
            raise UnderpaintError(f"Underpaint is not fully installed. {_REINSTALL}") from error


def ensure_server(installation: Installation, start: bool = True) -> Address:
    if address := find_server(installation.home):
        return address
    if not start:
        raise UnderpaintError("No server is running.")
    process = _spawn(installation)
    deadline = time.monotonic() + _START_SECONDS
    while time.monotonic() < deadline:
        if address := find_server(installation.home):
            return address
        if process.returncode is not None:
            deadline = min(deadline, time.monotonic() + _RIVAL_SECONDS)
        time.sleep(0.02)
    process.kill()
    raise UnderpaintError(f"Underpaint's server did not start; {installation.home / SERVER_LOG} says why. {_REINSTALL}")


def clean_environment(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value for name, value in environment.items() if name.upper() in _KEPT or name.startswith(_KEPT_PREFIXES)
    }


def _spawn(installation: Installation) -> subprocess.Popen[bytes]:
    home, flags = installation.home, 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (home / SERVER_LOG).open("ab") as log:
            if log.tell() > _LARGEST_LOG:
                log.truncate(0)
            # Detached, because other editors share it. It exits by itself when idle.
            process = subprocess.Popen(
                [*installation.command, "serve", "--home", str(home)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=home,
                env=clean_environment(os.environ),
                start_new_session=True,
                creationflags=flags,
            )
    except OSError as error:
        raise UnderpaintError(f"Underpaint's server cannot be started ({error}). {_REINSTALL}") from error
    threading.Thread(target=process.wait, daemon=True).start()  # leaves no zombie in the editor
    return process
