"""Telling whether a layer has changed, without keeping its pixels."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from zlib import crc32

from underpaint_common.geometry import Box

TILE = 256


def tiles(bounds: Box, area: Box | None = None) -> list[Box]:
    """The tiles of a stack that touch an area, row by row."""
    area = bounds.intersection(area or bounds)
    if not area.area:
        return []
    columns = range(area.x - (area.x - bounds.x) % TILE, area.right, TILE)
    rows = range(area.y - (area.y - bounds.y) % TILE, area.bottom, TILE)
    return [Box(x, y, TILE, TILE).intersection(bounds) for y in rows for x in columns]


class Checksums:
    """One for each tile of a layer."""

    def __init__(self, bounds: Box) -> None:
        self.bounds = bounds
        self._sums: dict[Box, int] = {}

    def differing(self, read: Callable[[Box], bytes], boxes: Iterable[Box]) -> dict[Box, bytes]:
        return {tile: pixels for tile in boxes if crc32(pixels := read(tile)) != self._sums.get(tile)}

    def record(self, pixels: Mapping[Box, bytes]) -> None:
        self._sums.update({tile: crc32(each) for tile, each in pixels.items()})

    def absorb(self, strip: Box, pixels: bytes) -> None:
        """Record a layer that comes as full-width strips, from the top down."""
        size, view = len(pixels) // strip.area, memoryview(pixels)
        for tile in tiles(self.bounds, strip):
            part, total = tile.intersection(strip).relative_to(strip), self._sums.get(tile, 0)
            for row in range(part.y, part.bottom):
                start = (row * strip.width + part.x) * size
                total = crc32(view[start : start + part.width * size], total)
            self._sums[tile] = total

    def is_blank(self, pixel_bytes: int) -> bool:
        return all(total == crc32(bytes(tile.area * pixel_bytes)) for tile, total in self._sums.items())

    def ordered(self) -> list[int]:
        return [self._sums.get(tile, 0) for tile in tiles(self.bounds)]


def digest(layers: Mapping[str, Checksums]) -> str:
    """Of whole layers by role, wherever in the image they lie."""
    described = [(role, sums.bounds[2:], sums.ordered()) for role, sums in sorted(layers.items())]
    return hashlib.blake2b(repr(described).encode(), digest_size=8).hexdigest()
