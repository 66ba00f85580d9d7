"""All the stacks that an editor has open, and the server that they share."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress

from underpaint_client.client import Client
from underpaint_client.live.host import Editor, Layer, Vanished
from underpaint_client.live.layout import survey
from underpaint_client.live.pace import Pace
from underpaint_client.live.session import Session
from underpaint_client.live.shelf import Shelf
from underpaint_common.errors import UnderpaintError
from underpaint_common.stack import source_name

_BUSY_MS, _STIRRED_MS, _IDLE_MS, _EMPTY_MS = 1, 12, 100, 250


class Studio:
    """The plug-in calls `tick` from a timer."""

    def __init__(self, client: Client, editor: Editor) -> None:
        self.sessions: dict[tuple[Hashable, Hashable], Session] = {}
        self.other_layers: dict[Hashable, list[tuple[str, Layer]]] = {}  # the artist's own, by image
        self.shelf = Shelf(client)
        self._client, self._editor = client, editor
        self._active_image: Hashable = None
        self._surveying = Pace(0.002, 0.2, 2)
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

    def close(self) -> None:
        self.shelf.stop_learning()
        for session in self.sessions.values():
            with suppress(UnderpaintError):
                session.close(finish=session.sync.image.is_open())
        self.sessions.clear()

    def _tick(self) -> int:
        if self._surveying.is_due():
            with suppress(Vanished), self._surveying.turn():
                self._survey()
        self.shelf.tick(needed=bool(self.sessions))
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
