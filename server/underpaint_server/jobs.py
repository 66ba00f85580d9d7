"""One request on its way through a worker thread."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from underpaint_common import protocol
from underpaint_common.errors import Cancelled, UnderpaintError, explain
from underpaint_common.protocol import Header
from underpaint_server.transport import Frame

_PROGRESS_INTERVAL = 0.05


@dataclass(frozen=True)
class Reply:
    fields: Header = field(default_factory=dict)
    frames: Sequence[Frame] = ()


class Job:
    def __init__(self, header: Header, frames: list[memoryview], send: Callable[[Sequence[Frame]], None]) -> None:
        self.header = header
        self.frames = frames
        self._send = send
        self._ended = threading.Lock()  # taken, for good, by whichever ends the job first
        self._next_report = 0.0

    @property
    def ended(self) -> bool:
        return self._ended.locked()

    def field(self, name: str, kind: type) -> Any:
        return protocol.field(self.header, name, kind)

    def report(self, share: float, label: str) -> None:
        """The engine's progress callback, and so the place where a canceled job stops."""
        if self.ended:
            raise Cancelled
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _PROGRESS_INTERVAL
            self._send([protocol.pack("progress", self.header["id"], {"share": share, "label": label})])

    def attempt(self, step: Callable[["Job"], None]) -> None:
        """Take a step toward an answer. Whatever it raises becomes the answer."""
        try:
            if not self.ended:
                step(self)
        except Exception as error:
            self.fail(explain(error))

    def finish(self, reply: Reply) -> None:
        self._end("done", reply)

    def fail(self, error: UnderpaintError) -> None:
        self._end("error", Reply(protocol.error_fields(error)))

    def _end(self, kind: str, reply: Reply) -> None:
        header = protocol.pack(kind, self.header["id"], reply.fields)
        if self._ended.acquire(blocking=False):
            self._send([header, *reply.frames])
