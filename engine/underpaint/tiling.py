"""Cutting work into tiles: small enough for a CPU's cache, large enough to keep a GPU busy."""

from collections.abc import Iterator, Sequence

import torch

from underpaint.progress import Progress
from underpaint_common.geometry import Box

CPU_TILE, GPU_TILE = 512, 2048


def bounds(shape: Sequence[int]) -> Box:
    """The box of a tensor shaped [..., H, W]."""
    return Box(0, 0, shape[-1], shape[-2])


def tiles(area: Box | Sequence[int], device: torch.device, progress: Progress) -> Iterator[Box]:
    size = CPU_TILE if device.type == "cpu" else GPU_TILE
    box = area if isinstance(area, Box) else bounds(area)
    return progress.each(list(box.tiles(size, size)))
