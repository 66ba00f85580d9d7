"""Choosing, for each patch of a place, the patch of the example that it takes its grain from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from underpaint.imaging.color import luma
from underpaint.layers import Layers
from underpaint.prediction.example import Example, Places, Region, read
from underpaint_common.stack import ABSTRACTION, RESIDUAL_LINES

_PROBES = 7  # along each side of a patch
_DRAWN, _NEAREST, _OTHERS = 12_000, 900, 300
_PEERS = 24  # the best matches, whose median says what is typical of such paint

_SAME_COLOR = 0.06
_FLAT = 0.004  # shapes that vary less are a fill, which says nothing about its texture
# What each difference costs, beside one of color.
_UNUSABLE, _VARIETY, _ENERGY, _FLOW, _INK, _REPEAT, _CHANCE = 12.0, 1.2, 1.5, 2.5, 8.0, 2.5, 0.15


class Traits(NamedTuple):
    """Of N patches, each [N, C]."""

    color: Tensor
    variety: Tensor  # the logarithm of how much neighboring shapes differ, and of how much all do
    energy: Tensor  # the logarithm of the relief's roughness
    flow: Tensor  # twice the strokes' angle, as a vector whose length is their agreement
    ink: Tensor

    @classmethod
    def of(cls, layers: Layers, probes: Places, weight: Tensor) -> Traits:
        """`probes` are [N, M, 2], and count by their weight."""
        weight = weight + 1e-4

        def mean(values: Tensor, weight: Tensor = weight) -> Tensor:
            return ((values * weight).sum(2) / weight.sum(1)).T

        shapes = _opponent(read(layers, ABSTRACTION, probes))
        color = mean(shapes)
        spread = mean(_length(shapes - color.T[..., None]))
        steps = _length(shapes.diff(dim=2)).add_(_FLAT).log_()
        variety = torch.cat([mean(steps, weight[:, 1:] * weight[:, :-1]), (spread + _FLAT).log()], 1)

        step = layers.settings.scale
        corners = ((0, 0), (0, step), (step, 0), (step, step))
        here, right, below, across = (read(layers, "relief_height", probes + each) for each in corners)
        slopes = mean(torch.cat([right - here, below - here, across - here, below - right]).abs_()) + 1e-3
        flow = (slopes[:, ::2] - slopes[:, 1::2]) / (slopes[:, ::2] + slopes[:, 1::2])
        return cls(color, variety, slopes.mean(1, keepdim=True).log(), flow, mean(read(layers, RESIDUAL_LINES, probes)))


class Matches(NamedTuple):
    centers: Places  # in the example
    ink: Tensor  # [N]: how much of such paint is usually covered by ink


def match(
    layers: Layers, place: Region, centers: Places, side: int, example: Example, anew: bool, random: np.random.Generator
) -> Matches:
    """By color where the example has it, and ever more by structure where it has not.

    With `anew`, the place's old texture has no say, and strokes run as they do around it.
    """
    probes = _probes(centers, side)
    inside = place.at(probes)
    wanted = Traits.of(layers, probes, inside)
    candidates = _candidates(example, wanted.color, random)
    probed = _probes(candidates, side)
    usable = example.usable(probed)
    offered = Traits.of(example.layers, probed, torch.ones_like(usable))

    unlike = torch.cdist(wanted.color, offered.color) / _SAME_COLOR
    telling = (wanted.variety[:, :1] - np.log(_FLAT)).clamp(0, 1)
    cost = unlike.square().log1p() + _UNUSABLE * (1 - usable.mean(1))
    cost += _VARIETY * telling * torch.cdist(wanted.variety, offered.variety, p=1)
    peers = cost.topk(min(_PEERS, len(candidates)), largest=False).indices
    energy, ink = (each[peers].median(1).values for each in (offered.energy, offered.ink))
    if anew:
        flow = _flow_around(layers, place, centers, side)
    else:
        foreign = (unlike.gather(1, peers).median(1, keepdim=True).values / 2 - 0.5).clamp(0, 1)
        flow, energy = wanted.flow, torch.lerp(energy, wanted.energy, foreign)
    cost += _ENERGY * torch.cdist(energy, offered.energy) + _FLOW * torch.cdist(flow, offered.flow)
    cost += _INK * torch.cdist(ink * anew, offered.ink)
    chance = _CHANCE * random.gumbel(size=cost.shape)
    return Matches(_without_repeats(cost.numpy() - chance, candidates, side, random), ink[:, 0])


def _probes(centers: Places, side: int) -> Places:
    """A grid in each patch, in an order that keeps successive probes neighbors."""
    steps = np.linspace(-0.4 * side, 0.4 * side, _PROBES).round().astype(int)
    grid = [(y, x) for row, y in enumerate(steps) for x in steps[:: -1 if row % 2 else 1]]
    return centers[:, None] + np.array(grid)


def _candidates(example: Example, colors: Tensor, random: np.random.Generator) -> Places:
    """Mostly places with one of the wanted colors, so that a rare one is found too."""
    drawn = example.offered.drawn(_DRAWN, random)
    usable = example.usable(drawn[None])[0].numpy() > 0
    drawn = drawn[usable] if usable.any() else drawn
    found = _opponent(read(example.layers, ABSTRACTION, drawn[None]))[:, 0].T
    nearest = torch.cdist(colors, found).topk(min(len(drawn), 2 * _NEAREST), largest=False).indices.T.flatten().numpy()
    _, firsts = np.unique(nearest[: 30 * _NEAREST], return_index=True)
    return np.concatenate([drawn[nearest[np.sort(firsts)[:_NEAREST]]], drawn[:_OTHERS]])


def _flow_around(layers: Layers, place: Region, centers: Places, side: int) -> Tensor:
    probes = _probes(centers, 2 * side)
    outside = (place.at(probes) == 0).float()
    trust = outside.mean(1) / (1 + torch.cdist(*[torch.from_numpy(centers / side)] * 2).float() ** 4)
    return trust @ Traits.of(layers, probes, outside).flow / (trust.sum(1, keepdim=True) + 1e-3)


def _without_repeats(cost: Places, candidates: Places, side: int, random: np.random.Generator) -> Places:
    """Each choice makes the candidates that overlap it dearer."""
    chosen, worn = np.empty((len(cost), 2), int), np.zeros(len(candidates))
    for index in random.permutation(len(cost)):
        chosen[index] = candidates[(cost[index] + worn).argmin()]
        worn += _REPEAT * (1 - np.abs(candidates - chosen[index]) / (0.7 * side)).clip(min=0).prod(1)
    return chosen


def _opponent(color: Tensor) -> Tensor:
    tone = luma(color)
    return torch.cat([tone, color[:1] - tone, color[2:] - tone])


def _length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(0, keepdim=True).sqrt_()
