"""What patches of a stack are like, from a few probes in each."""

from __future__ import annotations

from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from underpaint.imaging.color import luma
from underpaint.imaging.grid import shrink
from underpaint.layers import Layers
from underpaint.prediction.example import Places, read
from underpaint_common.stack import ABSTRACTION, RESIDUAL_LINES

_PROBES = 9  # along each side of a patch
FLAT = 0.004  # shapes that vary less are a fill, which says nothing about its texture


class Traits(NamedTuple):
    """Of N patches, each [N, C]."""

    color: Tensor
    layout: Tensor  # the mean colors of its ninths, over its own
    variety: Tensor  # the logarithm of how much neighboring shapes differ, and of how much all do
    course: Tensor  # which way the shapes run, like `flow`
    energy: Tensor  # the logarithm of the relief's roughness
    flow: Tensor  # twice the strokes' angle, as a vector whose length is their agreement
    drawn: Tensor  # how much of that roughness lies in a few places, as in a drawing and not in a grain
    ink: Tensor

    @classmethod
    def of(cls, layers: Layers, probes: Places, weight: Tensor) -> Traits:
        """`probes` are [N, M, 2], and count by their weight."""
        weight = weight + 1e-4

        def mean(values: Tensor, weight: Tensor = weight) -> Tensor:
            return ((values * weight).sum(2) / weight.sum(1)).T

        shapes = opponent(read(layers, ABSTRACTION, probes))
        color = mean(shapes)
        spread = mean(length(shapes - color.T[..., None]))
        layout = shrink((shapes - color.T[..., None]).flatten(0, 1).unflatten(1, (_PROBES, _PROBES)), 3)
        layout = layout.view(3, len(color), -1).transpose(0, 1).flatten(1)
        steps = length(_differences(*_cells(shapes)))[0]
        whole = torch.stack(_cells(weight)).amin(0)
        variety = torch.cat([mean(steps[:2].add(FLAT).log_(), whole).mean(1, keepdim=True), (spread + FLAT).log()], 1)

        # The height's curvature shows the strokes. Its slope also has the swell that the light asks for.
        height = partial(read, layers, "relief_height")
        offsets, twice = np.array([(0, 1), (1, 0), (1, 1), (1, -1)]) * layers.settings.scale, 2 * height(probes)
        bends = torch.cat([height(probes + each) + height(probes - each) - twice for each in offsets]).abs_()
        roughness = bends.mean(0, keepdim=True) + 2e-3
        energy = mean(roughness.log())
        drawn, ink = mean(roughness).log() - energy, mean(read(layers, RESIDUAL_LINES, probes))
        return cls(color, layout, variety, _direction(mean(steps, whole)), energy, _direction(mean(bends)), drawn, ink)


def probes_in(centers: Places, side: int) -> Places:
    """A grid in each patch, row by row."""
    steps = np.linspace(-0.4 * side, 0.4 * side, _PROBES).round().astype(int)
    return centers[:, None] + np.array(list(product(steps, steps)))


def _cells(values: Tensor) -> list[Tensor]:
    """From [..., M] probes, the four corners of each cell of their grid."""
    grid, sides = values.unflatten(-1, (_PROBES, _PROBES)), (slice(-1), slice(1, None))
    return [grid[..., rows, columns].flatten(-2) for rows, columns in product(sides, sides)]


def _differences(here: Tensor, right: Tensor, below: Tensor, across: Tensor) -> Tensor:
    """[C, 4, N, M]: along x, y and both diagonals."""
    return torch.stack([right - here, below - here, across - here, below - right], 1)


def _direction(slopes: Tensor) -> Tensor:
    """From changes along x, y and both diagonals. A faint direction, as on rough canvas, still counts."""
    direction = (slopes[:, ::2] - slopes[:, 1::2]) / (slopes[:, ::2] + slopes[:, 1::2] + 2e-3)
    return direction / (3 * direction.norm(dim=1, keepdim=True) + 0.05).sqrt()


def opponent(color: Tensor) -> Tensor:
    tone = luma(color)
    return torch.cat([tone, color[:1] - tone, color[2:] - tone])


def length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(0, keepdim=True).sqrt_()
