"""A stack's stored layers, and rendering any region of them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from underpaint.controls import CONTROLS
from underpaint.encoding import Encoding, Pixels, convert, is_flat, to_pixels, to_tensor
from underpaint.filters import pipeline, residual
from underpaint.filters.guides import Guides
from underpaint.progress import Progress
from underpaint.tiling import tiles
from underpaint_common.filters import MASKS
from underpaint_common.geometry import Box
from underpaint_common.stack import (
    ABSTRACTION,
    ALPHA,
    INK_COLOR,
    RESIDUAL_ADD,
    RESIDUAL_LINES,
    RESIDUAL_SUBTRACT,
    Settings,
)


@dataclass(frozen=True)
class Layers:
    """The Controls group: [H, W, 3] colors and [H, W, 1] masks by role, just as they are stored."""

    pixels: Mapping[str, Pixels]
    encoding: Encoding
    settings: Settings
    device: torch.device

    @classmethod
    def completed(
        cls, pixels: Mapping[str, Pixels], encoding: Encoding, settings: Settings, device: torch.device
    ) -> Layers:
        """From the abstraction and any other controls. The missing ones are neutral."""
        height, width = pixels[ABSTRACTION].shape[:2]
        neutral = {
            role: encoding.flat_control(control.neutral, height, width, control.channels)
            for role, control in CONTROLS.items()
            if role != ALPHA
        }
        return cls({**neutral, **pixels}, encoding, settings, device)

    @property
    def bounds(self) -> Box:
        height, width = self.pixels[ABSTRACTION].shape[:2]
        return Box(0, 0, width, height)

    def with_pixels(self, changed: Mapping[str, Pixels]) -> Layers:
        return replace(self, pixels={**self.pixels, **changed})

    def windows(self, region: Box, progress: Progress) -> Iterator[Window]:
        return (Window(self, box) for box in tiles(region, self.device, progress))

    def render(self, region: Box, with_residual: bool, progress: Progress) -> Pixels:
        """The picture in the document's own encoding, with alpha if it has any."""
        picture = self.blank(region)
        for window in self.windows(region, progress):
            color = window.stored(pipeline.run(window.masks, window.guides))
            color = color + window.residual() if with_residual else color
            picture[window.box.relative_to(region).slices][..., :3] = to_pixels(color, self.encoding.dtype)
        return picture

    def blank(self, region: Box) -> Pixels:
        """An array for a picture of the region, with only its alpha filled in."""
        picture = np.empty((region.height, region.width, 3 + (ALPHA in self.pixels)), self.encoding.dtype)
        if ALPHA in self.pixels:
            picture[..., 3:] = convert(self.pixels[ALPHA][region.slices], self.encoding.dtype)
        return picture


class Window:
    """One tile, with the halo around it that the filters look into."""

    def __init__(self, layers: Layers, box: Box) -> None:
        self.box = box
        self._layers = layers
        self.outer = box.grown(pipeline.reach(layers.settings.scale, self._peak)).intersection(layers.bounds)
        self.masks = {name: self._decode(name) for name in MASKS}
        origin = (self.outer.x, self.outer.y)
        self.guides = Guides(self._decode(ABSTRACTION), self._decode(INK_COLOR), layers.settings, origin)

    def inner(self, values: Tensor) -> Tensor:
        rows, columns = self.box.relative_to(self.outer).slices
        return values[:, rows, columns]

    def stored(self, color: Tensor) -> Tensor:
        """The tile's part of a filter's output, as a layer would hold it."""
        return self._layers.encoding.stored_values(self.inner(color))

    def residual(self) -> Tensor:
        added, subtracted = (
            to_tensor(self._layers.pixels[role][self.box.slices], self._layers.device)
            for role in (RESIDUAL_ADD, RESIDUAL_SUBTRACT)
        )
        visibility = residual.visibility(self.masks, self._decode(RESIDUAL_LINES), self._layers.settings.scale)
        return (added - subtracted) * self.inner(visibility)

    def _peak(self, mask: str) -> float:
        nearby = self._layers.pixels[mask][self.box.grown(1).intersection(self._layers.bounds).slices]
        return float(self._layers.encoding.decode(nearby.max(keepdims=True), torch.device("cpu")))

    def _decode(self, role: str) -> Tensor:
        pixels = self._layers.pixels[role][self.outer.slices]
        values = self._layers.encoding.decode(pixels[:1, :1] if is_flat(pixels) else pixels, self._layers.device)
        return values.expand(-1, self.outer.height, self.outer.width)
