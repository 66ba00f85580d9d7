"""The connection file: how a plug-in finds the running server, and knows that it still runs."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import BinaryIO

from underpaint_common.errors import UnderpaintError

_CONNECTION_FILE = "connection.json"
_INSTANCE_LOCK = "server.lock"
FILES = (_CONNECTION_FILE, _INSTANCE_LOCK)


@dataclass(frozen=True)
class Address:
    port: int
    secret: str = field(repr=False)
    pid: int


def find_server(home: Path) -> Address | None:
    """A dead server's port may be anyone's by now, so the file counts only while its server locks it."""
    try:
        with (home / _CONNECTION_FILE).open("rb") as file:
            return None if _lock(file, shared=True) else Address(**json.load(file))
    except (FileNotFoundError, ValueError):
        return None


@contextmanager
def published(home: Path, address: Address) -> Iterator[None]:
    """Be the one server of this home."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _open_private(home / _INSTANCE_LOCK) as instance:
        if not _lock(instance):
            raise UnderpaintError(f"A server for {home} is already running. Use that one, or stop it first.")
        with _open_private(home / _CONNECTION_FILE) as file:
            file.write(json.dumps(asdict(address)).encode())
            file.flush()
            while not _lock(file):  # a client is looking at this very moment
                time.sleep(0.01)
            try:
                yield
            finally:
                file.truncate(0)


def _open_private(path: Path) -> BinaryIO:
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


if sys.platform == "win32":
    import msvcrt

    def _lock(file: BinaryIO, shared: bool = False) -> bool:
        file.seek(2**20)  # locked bytes cannot be read, so lock one beyond the end
        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        except OSError:
            return False
        finally:
            file.seek(0)
        return True

else:
    import fcntl

    def _lock(file: BinaryIO, shared: bool = False) -> bool:
        """Until the file is closed. False if someone else holds the lock."""
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True
