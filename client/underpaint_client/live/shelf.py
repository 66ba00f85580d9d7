"""What the server has to tell apart from any stack: its state, the looks and styles, and a style being learned."""

from __future__ import annotations

import time
from collections.abc import Mapping

from underpaint_client.client import Call, Client, Reply
from underpaint_client.workflow import Panel, panels_of
from underpaint_common.errors import UnderpaintError
from underpaint_common.options import Value

_ASK_SECONDS = 5  # asking also keeps the server from retiring while a stack is open
_SLOW_ANSWER_SECONDS = 0.5


class Shelf:
    def __init__(self, client: Client) -> None:
        self.server = "The server starts when a stack is open."
        self.looks: dict[str, dict[str, Value]] = {}
        self.styles: list[str] = []
        self.sample: Panel | None = None
        self.notice = ""
        self._client = client
        self._calls: list[Call] = []
        self._problems: list[str] = []
        self._asked_at = float("-inf")

    @property
    def learning(self) -> Call | None:
        return self._open("learn")

    def save_look(self, name: str, values: Mapping[str, Value]) -> None:
        self.expect(self._client.request("save_look", name=name, options=dict(values)))

    def expect(self, call: Call) -> None:
        """Of a request that makes a file."""
        self._calls.append(call)

    def stop_learning(self) -> None:
        if call := self.learning:
            self._client.cancel(call)
            self._calls.remove(call)
            self.notice = "Stopped. Learning under the same name goes on from here."

    def tick(self, needed: bool) -> None:
        for call in [each for each in self._calls if each.done()]:
            self._calls.remove(call)
            try:
                self._hear(call.kind, call.result())
            except UnderpaintError as error:
                if call.kind in ("learn", "save_look"):
                    self.notice = str(error)
                else:
                    self.server = "The server is not running."
        waited = time.monotonic() - self._asked_at
        if self._open("status"):
            self.server = "The server is starting…" if waited > _SLOW_ANSWER_SECONDS else self.server
        elif needed and waited > _ASK_SECONDS:
            self._asked_at = time.monotonic()
            self._calls += map(self._client.request, ["status", "shelf"] + ["sample"] * bool(self.learning))

    def _open(self, kind: str) -> Call | None:
        return next((call for call in self._calls if call.kind == kind), None)

    def _hear(self, kind: str, reply: Reply) -> None:
        answer = reply.header
        if kind == "status":
            device = answer["device"]
            self.server = f"The server is running on the {'CPU' if device == 'cpu' else f'GPU ({device})'}."
        elif kind == "sample":
            self.sample = next(iter(panels_of(reply)), None)
        elif kind == "shelf":
            if answer["problems"] != self._problems:
                self.notice = " ".join(answer["problems"])
            self.looks, self.styles, self._problems = answer["looks"], answer["styles"], answer["problems"]
        else:
            self.notice, self._asked_at = f"Saved as {answer['path']}", float("-inf")
