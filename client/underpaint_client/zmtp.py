"""A ZeroMQ DEALER with PLAIN security, on a bare socket (RFC 23 and RFC 24). The editors have no pyzmq."""

import socket
import struct
from collections.abc import Sequence
from contextlib import suppress

from underpaint_common.protocol import LARGEST_FRAME

_MORE, _LONG, _COMMAND = 1, 2, 4
_GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"PLAIN".ljust(20, b"\0") + bytes(32)
_HANDSHAKE_SECONDS = 20
_SMALL, _LARGEST_READ = 2**16, 2**22


class Dealer:
    """One thread may send while another receives. Every failure is an `OSError`."""

    def __init__(self, port: int, user: bytes, password: bytes) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), _HANDSHAKE_SECONDS)
        try:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._shake_hands(user, password)
            self._socket.settimeout(None)
        except OSError:
            self.close()
            raise

    def send(self, frames: Sequence[bytes]) -> None:
        for remaining, frame in zip(reversed(range(len(frames))), frames, strict=True):
            self._write_frame(_MORE if remaining else 0, frame)

    def receive(self) -> list[bytes]:
        frames = []
        while True:
            flags, body = self._read_frame()
            if not flags & _COMMAND:
                frames.append(body)
                if not flags & _MORE:
                    return frames

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # wakes a thread that is receiving
        self._socket.close()

    def _shake_hands(self, user: bytes, password: bytes) -> None:
        self._socket.sendall(_GREETING)
        greeting = self._read(len(_GREETING))
        if greeting[0] != 0xFF or greeting[10] < 3 or greeting[12:32] != _GREETING[12:32]:
            raise ConnectionError("the other side does not speak ZMTP 3 with PLAIN security")
        self._command(b"HELLO", _short(user) + _short(password), answer=b"WELCOME")
        self._command(b"INITIATE", _short(b"Socket-Type") + struct.pack(">I", 6) + b"DEALER", answer=b"READY")

    def _command(self, name: bytes, body: bytes, answer: bytes) -> None:
        self._write_frame(_COMMAND, _short(name) + body)
        flags, reply = self._read_frame()
        if not flags & _COMMAND or not reply.startswith(_short(answer)):
            raise ConnectionRefusedError("the server refused the handshake")

    def _write_frame(self, flags: int, body: bytes) -> None:
        size = len(body)
        head = struct.pack(">BQ", flags | _LONG, size) if size > 255 else bytes([flags, size])
        for part in [head + body] if size < _SMALL else [head, body]:
            self._socket.sendall(part)

    def _read_frame(self) -> tuple[int, bytes]:
        (flags,) = self._read(1)
        size = int.from_bytes(self._read(8 if flags & _LONG else 1), "big")
        if size > LARGEST_FRAME:
            raise ConnectionError("the other side announced an oversized frame")
        return flags, self._read(size)

    def _read(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(self._socket.recv(min(size, _LARGEST_READ)))
            if not parts[-1]:
                raise ConnectionResetError("the other side closed the connection")
            size -= len(parts[-1])
        return b"".join(parts)


def _short(text: bytes) -> bytes:
    return bytes([len(text)]) + text
