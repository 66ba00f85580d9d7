"""Rectangles of pixels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, for indexing an array."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    def grown(self, margin: int) -> Box:
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def moved(self, dx: int, dy: int) -> Box:
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def relative_to(self, outer: Box) -> Box:
        return self.moved(-outer.x, -outer.y)

    def intersection(self, other: Box) -> Box:
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Box(x, y, max(0, min(self.right, other.right) - x), max(0, min(self.bottom, other.bottom) - y))

    def union(self, other: Box) -> Box:
        x, y = min(self.x, other.x), min(self.y, other.y)
        return Box(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def contains(self, other: Box) -> bool:
        return other.area > 0 and self.intersection(other) == other

    def tiles(self, width: int, height: int) -> Iterator[Box]:
        """Cover the box, row by row, with near-equal tiles no larger than the given size."""
        for top, bottom in _spans(self.y, self.height, height):
            for left, right in _spans(self.x, self.width, width):
                yield Box(left, top, right - left, bottom - top)


def _spans(start: int, length: int, longest: int) -> list[tuple[int, int]]:
    count = -(-length // longest)
    return [(start + length * i // count, start + length * (i + 1) // count) for i in range(count)]
