"""All the stacks that an editor has open, and the server that they share."""

from __future__ import annotations

import time
from collections.abc import Hashable, Mapping
from contextlib import suppress

from underpaint_client.client import Call, Client
from underpaint_client.live.host import Editor, Layer, Vanished
from underpaint_client.live.layout import survey
from underpaint_client.live.pace import Pace
from underpaint_client.live.session import Session
from underpaint_common.errors import UnderpaintError
from underpaint_common.options import Value
from underpaint_common.stack import source_name

_BUSY_MS, _STIRRED_MS, _IDLE_MS, _EMPTY_MS = 1, 12, 80, 250
_ASK_SECONDS = 5  # asking also keeps the server from retiring while a stack is open


class Studio:
    """The plug-in calls `tick` from a timer."""

    def __init__(self, client: Client, editor: Editor) -> None:
        self.sessions: dict[tuple[Hashable, Hashable], Session] = {}
        self.other_layers: dict[Hashable, list[tuple[str, Layer]]] = {}  # the artist's own, by image
        self.server = "The server starts when a stack is open."
        self.looks: dict[str, dict[str, Value]] = {}
        self.notice = ""
        self._client, self._editor = client, editor
        self._active_image: Hashable = None
        self._surveying = Pace(0.002, 0.2, 2)
        self._calls: list[Call] = []
        self._problems: list[str] = []
        self._ask_at = 0.0
        self._ticking = False

    @property
    def offered(self) -> list[Session]:
        """Those of the image in front, if the editor tells which that is."""
        return [each for (image, _), each in self.sessions.items() if self._active_image in (None, image)]

    @property
    def current(self) -> Session | None:
        return max(self.offered, key=lambda each: each.used_at, default=None)

    def tick(self) -> int:
        """Gives the milliseconds until the next tick."""
        if self._ticking:  # an editor may process events, and so fire the timer, from inside one of its calls
            return _STIRRED_MS
        self._ticking = True
        try:
            return self._tick()
        finally:
            self._ticking = False

    def save_look(self, name: str, values: Mapping[str, Value]) -> None:
        self._calls += [self._client.request("save_look", name=name, options=dict(values))]
        self._ask_at = 0.0

    def close(self) -> None:
        for session in self.sessions.values():
            with suppress(UnderpaintError):
                session.close(finish=session.sync.image.is_open())
        self.sessions.clear()

    def _tick(self) -> int:
        if self._surveying.is_due():
            with suppress(Vanished), self._surveying.turn():
                self._survey()
        self._hear_server()
        busy = False
        for key, session in list(self.sessions.items()):
            if session.sync.image.is_open():
                busy |= session.tick(len(self.sessions))
            else:
                self.sessions.pop(key).close(finish=False)
        if busy:
            return _BUSY_MS
        if any(each.sync.is_open and each.sync.feed.watcher.is_stirred for each in self.sessions.values()):
            return _STIRRED_MS
        return _IDLE_MS if self.sessions else _EMPTY_MS

    def _survey(self) -> None:
        self._active_image, found, others = self._editor.active_image(), set(), {}
        for image in self._editor.images():
            layers = list(survey(image.layers()))
            others[image.id] = [(name, layer) for layer, name, is_stack in layers if not is_stack]
            for layer, name, is_stack in layers:
                if is_stack:
                    found.add(key := (image.id, layer.id))
                    if key not in self.sessions:
                        self.sessions[key] = Session(self._client, image, layer)
                    self.sessions[key].title = f"{source_name(name)} ({image.name()})"
        self.other_layers = others
        for key in set(self.sessions) - found:
            self.sessions.pop(key).close(finish=False)

    def _hear_server(self) -> None:
        if self.sessions and time.monotonic() > self._ask_at and not any(each.kind == "status" for each in self._calls):
            self._ask_at = time.monotonic() + _ASK_SECONDS
            self._calls += [self._client.request("status"), self._client.request("looks")]
        for call in [each for each in self._calls if each.done()]:
            self._calls.remove(call)
            self._hear(call)
        if self._calls and time.monotonic() > self._ask_at - _ASK_SECONDS + 0.5:
            self.server = "The server is starting…"

    def _hear(self, call: Call) -> None:
        try:
            answer = call.result().header
        except UnderpaintError as error:
            if call.kind == "save_look":
                self.notice = str(error)
            else:
                self.server = "The server is not running."
            return
        if call.kind == "status":
            self.server = f"The server is running on {_device_name(answer['device'])}."
        elif call.kind == "save_look":
            self.notice = f"Saved as {answer['path']}"
        elif answer["looks"] != self.looks or answer["problems"] != self._problems:
            self.looks, self._problems = answer["looks"], answer["problems"]
            self.notice = " ".join(self._problems) or self.notice


def _device_name(device: str) -> str:
    return "the CPU" if device == "cpu" else f"the GPU ({device})"
