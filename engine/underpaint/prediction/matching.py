"""Choosing, for each patch of a place, the patch of the example that it takes its grain from."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from underpaint.imaging.color import luma
from underpaint.imaging.grid import shrink
from underpaint.layers import Layers
from underpaint.prediction.example import Example, Places, Region, read
from underpaint_common.stack import ABSTRACTION, RESIDUAL_LINES, TEXTURED

_PROBES = 9  # along each side of a patch
_DRAWN, _NEAREST, _OTHERS = 12_000, 600, 250
_PEERS = 12  # the best matches, whose median says what is typical of such paint

_SAME_COLOR = 0.06
_OTHER_SHAPES = 0.8  # layouts that differ by this share of their contrast have nothing in common
_GAINS = (0.3, 1.4)
_FLAT = 0.004  # shapes that vary less are a fill, which says nothing about its texture
# What each difference costs.
_COLOR = 1.5
_UNUSABLE = 15.0
_LAYOUT = 3.0
_VARIETY = 1.2
_ENERGY = 2.0
_FLOW = 6.0
_DRAWING = 6.0
_INK = 8.0
_DISTANCE = 1.0
_REPEAT = 2.5
_CHANCE = 0.15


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

        shapes = _opponent(read(layers, ABSTRACTION, probes))
        color = mean(shapes)
        spread = mean(_length(shapes - color.T[..., None]))
        layout = shrink((shapes - color.T[..., None]).flatten(0, 1).unflatten(1, (_PROBES, _PROBES)), 3)
        layout = layout.view(3, len(color), -1).transpose(0, 1).flatten(1)
        steps = _length(_differences(*_cells(shapes)))[0]
        whole = torch.stack(_cells(weight)).amin(0)
        variety = torch.cat([mean(steps[:2].add(_FLAT).log_(), whole).mean(1, keepdim=True), (spread + _FLAT).log()], 1)

        step = 2 * layers.settings.scale
        corners = ((0, 0), (0, step), (step, 0), (step, step))
        slopes = _differences(*(read(layers, "relief_height", probes + each) for each in corners))[0].abs_()
        roughness = slopes.mean(0, keepdim=True) + 2e-3
        energy = mean(roughness.log())
        drawn, ink = mean(roughness).log() - energy, mean(read(layers, RESIDUAL_LINES, probes))
        return cls(color, layout, variety, _direction(mean(steps, whole)), energy, _direction(mean(slopes)), drawn, ink)


class Matches(NamedTuple):
    centers: Places  # in the example
    gain: Tensor  # [N]: what brings that patch's grain to the wanted strength
    ink: Tensor  # [N]: how much of such paint is usually covered by ink
    foreign: Tensor  # [N]: 1 where the example has nothing like that color


def match(
    layers: Layers, place: Region, centers: Places, side: int, example: Example, anew: bool, random: np.random.Generator
) -> Matches:
    """By color where the example has it, and ever more by structure where it has not.

    With `anew`, the place's old texture has no say, and strokes run as they do around it.
    """
    probes = _probes(centers, side)
    inside = place.at(probes)
    wanted = Traits.of(layers, probes, inside)
    candidates = _candidates(example, layers, centers, side, wanted.color, random)
    probed = _probes(candidates, side)
    usable = example.usable(probed)
    offered = Traits.of(example.layers, probed, torch.ones_like(usable))

    # First by what the shapes tell. A fill tells only its color.
    telling = (wanted.variety[:, :1] - np.log(_FLAT)).clamp(0, 1)
    unlike = torch.cdist(wanted.color, offered.color) / _SAME_COLOR
    misfit = (torch.cdist(wanted.layout, offered.layout) + _FLAT) / (wanted.layout.norm(dim=1, keepdim=True) + _FLAT)
    misfit = (misfit / _OTHER_SHAPES).clamp(max=1)
    by_shapes = _VARIETY * torch.cdist(wanted.variety, offered.variety, p=1) + _LAYOUT * misfit.log()
    by_shapes = telling * (by_shapes + _FLOW / 2 * torch.cdist(wanted.course, offered.course))
    cost = _COLOR * unlike.square().log1p() + _UNUSABLE * (1 - usable.mean(1))
    if example.avoided:
        # A painter's hand changes across a picture. But right here, the old drawing would come back as a ghost.
        cost += _DISTANCE * (_apart(centers, candidates) / (1.5 * side) + 1e-3).log().abs()

    # Then by the texture that is typical of the best matches, or that the place or its surroundings have.
    peers = (cost + by_shapes).topk(min(_PEERS, len(candidates)), largest=False).indices
    energy, ink = offered.energy[peers].median(1).values, offered.ink[peers].quantile(0.25, 1)
    foreign = (unlike.gather(1, peers).amin(1, keepdim=True) - 0.5).clamp(0, 1)
    flow, guided = wanted.flow, foreign
    if not anew:
        energy = torch.lerp(energy, wanted.energy, foreign)
    else:
        around, alike = _surroundings(layers, place, centers, side, wanted.color)
        # Shapes that the example has too say more about their texture than the paint beside them does.
        guided = alike * bool(example.avoided) * (3 * misfit.gather(1, peers).amin(1, keepdim=True) - 2).clamp(min=0)
        flow, energy = around.flow, torch.lerp(energy, around.energy, guided)
        ink = torch.lerp(ink, torch.minimum(ink, 2 * around.ink), guided)
        by_shapes *= 1 - guided
    cost += by_shapes + _ENERGY * torch.cdist(energy, offered.energy) + _INK * torch.cdist(ink * anew, offered.ink)
    cost += (
        _FLOW * (0.5 + guided) * torch.cdist(flow, offered.flow) + _DRAWING * (1 - telling * anew / 2) * offered.drawn.T
    )
    chance = _CHANCE * random.gumbel(size=cost.shape)
    chosen = _without_repeats(cost.numpy() - chance, candidates, side, random)
    gain = (energy - offered.energy[chosen]).exp().clamp(*_GAINS)
    return Matches(candidates[chosen], gain[:, 0], ink[:, 0], foreign[:, 0])


def _probes(centers: Places, side: int) -> Places:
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
    return (slopes[:, ::2] - slopes[:, 1::2]) / (slopes[:, ::2] + slopes[:, 1::2] + 2e-3)


def _candidates(
    example: Example, layers: Layers, centers: Places, side: int, colors: Tensor, random: np.random.Generator
) -> Places:
    """Mostly places with one of the wanted colors, so that a rare one is found too."""
    colors = torch.cat([colors, _opponent(read(layers, ABSTRACTION, centers[None]))[:, 0].T])
    drawn = example.offered.drawn(_DRAWN, random)
    usable = example.usable(drawn[None])[0].numpy() > 0
    drawn = drawn[usable] if usable.any() else drawn
    found = _opponent(read(example.layers, ABSTRACTION, drawn[None]))[:, 0].T
    nearest = torch.cdist(colors, found).topk(min(len(drawn), _NEAREST // 4), largest=False).indices.T.flatten().numpy()
    _, firsts = np.unique(nearest, return_index=True)
    beside = random.choice(centers, _OTHERS) + random.integers(-3 * side, 3 * side, (_OTHERS, 2))
    beside = beside[example.offered.at(beside).numpy() > 0]
    return np.concatenate([drawn[nearest[np.sort(firsts)[:_NEAREST]]], drawn[:_OTHERS], beside])


def _surroundings(layers: Layers, place: Region, centers: Places, side: int, colors: Tensor) -> tuple[Traits, Tensor]:
    """The traits of the nearest paint outside the place, and how much of that has each patch's color, from 0 to 1."""
    probes = _probes(centers, 3 * side // 2)
    unlike = _length(_opponent(read(layers, TEXTURED, probes)) - colors.T[..., None])[0] / _SAME_COLOR
    alike = Example(layers, Region.whole(layers.bounds), place).usable(probes) / (1 + (unlike / 2) ** 4)
    trust = (alike.mean(1) + 1e-4) / (1 + (_apart(centers, centers) / side) ** 4)
    total = trust.sum(1, keepdim=True)
    return Traits(*(trust @ each / total for each in Traits.of(layers, probes, alike))), total.clamp(max=1)


def _without_repeats(cost: Places, candidates: Places, side: int, random: np.random.Generator) -> Places:
    """A candidate's index for each row. Each choice makes the candidates that overlap it dearer."""
    chosen, worn = np.empty(len(cost), int), np.zeros(len(candidates))
    for index in random.permutation(len(cost)):
        chosen[index] = (cost[index] + worn).argmin()
        worn += _REPEAT * (1 - np.abs(candidates - candidates[chosen[index]]) / (0.7 * side)).clip(min=0).prod(1)
    return chosen


def _apart(some: Places, others: Places) -> Tensor:
    return torch.cdist(torch.from_numpy(some).double(), torch.from_numpy(others).double()).float()


def _opponent(color: Tensor) -> Tensor:
    tone = luma(color)
    return torch.cat([tone, color[:1] - tone, color[2:] - tone])


def _length(vectors: Tensor) -> Tensor:
    return vectors.square().sum(0, keepdim=True).sqrt_()
