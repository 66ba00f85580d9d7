"""The ROUTER socket, its password check, and a way for other threads to reply through it."""

import hmac
import queue
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress

import zmq

from underpaint_common import protocol

Frame = bytes | memoryview

_ZAP = "inproc://zeromq.zap.01"  # where libzmq asks whether to let a client in (RFC 27)


class Transport:
    """`send` is for any thread; all else is for the thread that made the transport."""

    def __init__(self) -> None:
        self.secret = secrets.token_hex(32)
        self._context = zmq.Context()
        self._gate = self._context.socket(zmq.REP)
        self._gate.bind(_ZAP)
        self._router = self._context.socket(zmq.ROUTER)
        self._router.plain_server = True
        self._router.router_mandatory = True  # a reply to a client that has left is an error, not a silence
        self._router.maxmsgsize = protocol.LARGEST_FRAME
        self._router.bind("tcp://127.0.0.1:*")
        self.port = int(self._router.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        self._outbox: queue.SimpleQueue[tuple[bytes, Sequence[Frame]]] = queue.SimpleQueue()
        self._bell, self._bell_pull = socket.socketpair()
        self._bell_pull.setblocking(False)
        self._poller = zmq.Poller()
        for source in (self._gate, self._router, self._bell.fileno()):
            self._poller.register(source, zmq.POLLIN)

    def send(self, client: bytes, frames: Sequence[Frame]) -> None:
        self._outbox.put((client, frames))
        with suppress(OSError):  # it is ringing already, or the server is closing
            self._bell_pull.send(b"!")

    def receive(self, timeout: float) -> tuple[bytes, list[memoryview]] | None:
        """The next client and message, or None once there is anything else to do."""
        ready = dict(self._poller.poll(round(timeout * 1000)))
        if self._gate in ready:
            self._check_password()
        if self._bell.fileno() in ready:
            self._bell.recv(4096)
        if self._router not in ready:
            return None
        client, *frames = self._router.recv_multipart(copy=False)
        return client.bytes, [frame.buffer for frame in frames]

    def flush(self) -> Iterator[bytes]:
        """Send what is waiting, and yield each client that turns out to have left or stopped reading."""
        while not self._outbox.empty():
            client, frames = self._outbox.get()
            try:
                self._router.send_multipart([client, *frames], zmq.NOBLOCK, copy=False)
            except zmq.ZMQError as error:
                if error.errno not in (zmq.EHOSTUNREACH, zmq.EAGAIN):
                    raise
                yield client

    def close(self) -> None:
        self._context.destroy(linger=200)
        self._bell.close()
        self._bell_pull.close()

    def _check_password(self) -> None:
        version, sequence, *_, password = self._gate.recv_multipart()
        status = b"200" if hmac.compare_digest(password, self.secret.encode()) else b"400"
        self._gate.send_multipart([version, sequence, status, b"", b"", b""])
