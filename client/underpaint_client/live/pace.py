"""Repeating a chore as often as a budget allows, whatever it costs in this editor, on this picture."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Pace:
    def __init__(self, share: float, shortest: float, longest: float = 3.0) -> None:
        """The chore may take this share of a core, with pauses between these many seconds."""
        self._share, self._shortest, self._longest = share, shortest, longest
        self._last = self._next = 0.0
        self._cost = float("inf")

    def is_due(self, crowd: int = 1) -> bool:
        """`crowd` is the number of stacks that split the budget."""
        return time.monotonic() >= self._last + (self._next - self._last) * crowd

    def hurry(self) -> None:
        self._next = self._last = 0.0

    @contextmanager
    def turn(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        self._last = time.monotonic()
        # One slow turn only means that the editor was busy, so the estimate rises slowly.
        self._cost = min(self._last - start, 1.5 * self._cost + 1e-4)
        self._next = self._last + min(self._longest, max(self._shortest, self._cost / self._share))
