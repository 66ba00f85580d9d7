"""Choosing, for each patch of a place, the patch of the example that it takes its grain from."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from underpaint.layers import Layers
from underpaint.prediction.example import Example, Places, Region, read
from underpaint.prediction.traits import FLAT, Traits, length, opponent, probes_in
from underpaint_common.stack import ABSTRACTION, TEXTURED

_DRAWN, _NEAREST, _OTHERS = 12_000, 600, 250
_PEERS = 12  # the best matches, whose median says what is typical of such paint

_SAME_COLOR = 0.06
_OTHER_SHAPES = 0.8  # layouts that differ by this share of their contrast have nothing in common
_EVEN = 0.15  # `drawn`, for a plain grain
_GAINS = (0.2, 1.4)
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


class Matches(NamedTuple):
    centers: Places  # in the example
    gain: Tensor  # [N]: what brings that patch's grain to the wanted strength
    ink: Tensor  # [N]: how much of such paint is usually covered by ink
    foreign: Tensor  # [N]: 1 where the rest of the painting has nothing like that color


def match(
    layers: Layers, place: Region, centers: Places, side: int, example: Example, anew: bool, random: np.random.Generator
) -> Matches:
    """By color where the example has it, and ever more by structure where it has not.

    With `anew`, the place's old texture has no say, and strokes run as they do around it.
    """
    is_own = example.avoided is not None  # and not one that the artist has picked
    probes = probes_in(centers, side)
    inside = place.at(probes)
    wanted = Traits.of(layers, probes, inside)
    candidates = _candidates(example, layers, centers, side, wanted.color, random)
    probed = probes_in(candidates, side)
    usable = example.usable(probed)
    offered = Traits.of(example.layers, probed, torch.ones_like(usable))

    # First by what the shapes tell. A fill tells only its color.
    telling = (wanted.variety[:, :1] - np.log(FLAT)).clamp(0, 1)
    unlike = torch.cdist(wanted.color, offered.color) / _SAME_COLOR
    misfit = (torch.cdist(wanted.layout, offered.layout) + FLAT) / (wanted.layout.norm(dim=1, keepdim=True) + FLAT)
    misfit = (misfit / _OTHER_SHAPES).clamp(max=1)
    by_shapes = _VARIETY * torch.cdist(wanted.variety, offered.variety, p=1) + _LAYOUT * misfit.log()
    by_shapes = telling * (by_shapes + _FLOW / 2 * torch.cdist(wanted.course, offered.course))
    cost = _COLOR * unlike.square().log1p() + _UNUSABLE * (1 - usable.mean(1))
    if is_own:
        # A painter's hand changes across a picture. But right here, the old drawing would come back as a ghost.
        cost += _DISTANCE * (_apart(centers, candidates) / (1.5 * side) + 1e-3).log().abs()

    # Then by the texture that is typical of the best matches, or that the place or its surroundings have.
    peers = (cost + by_shapes).topk(min(_PEERS, len(candidates)), largest=False).indices
    energy, ink = offered.energy[peers].median(1).values, offered.ink[peers].quantile(0.25, 1)
    foreign = (unlike.gather(1, peers).amin(1, keepdim=True) - 0.5).clamp(0, 1) * is_own
    if not anew:
        trust = _trust(inside.mean(1), centers, 0.6 * side)
        flow, guided = trust @ wanted.flow / trust.sum(1, keepdim=True), foreign
        energy = torch.lerp(energy, wanted.energy, foreign)
    else:
        around, alike = _surroundings(layers, place, centers, side, wanted.color)
        # Shapes that the example has too say more about their texture than the paint beside them does.
        guided = alike * is_own * (3 * misfit.gather(1, peers).amin(1, keepdim=True) - 2).clamp(min=0)
        calm = around.energy - 2 * (around.drawn - _EVEN).clamp(min=0)  # the cheek, without the eye and the mouth
        flow, energy = around.flow, torch.lerp(energy, calm, guided)
        ink = torch.lerp(ink, torch.minimum(ink, 2 * around.ink), guided)
        by_shapes *= 1 - guided
    cost += by_shapes + _ENERGY * torch.cdist(energy, offered.energy) + _INK * torch.cdist(ink * anew, offered.ink)
    cost += _FLOW * (0.7 + 1.5 * guided) * torch.cdist(flow, offered.flow)
    cost += _DRAWING * (1 - telling * anew / 2 + guided) * offered.drawn.T
    chance = _CHANCE * random.gumbel(size=cost.shape)
    chosen = _without_repeats(cost.numpy() - chance, candidates, side, random)
    gain = (energy - offered.energy[chosen]).exp().clamp(*_GAINS)
    return Matches(candidates[chosen], gain[:, 0], ink[:, 0], foreign[:, 0])


def _candidates(
    example: Example, layers: Layers, centers: Places, side: int, colors: Tensor, random: np.random.Generator
) -> Places:
    """Mostly places with one of the wanted colors, so that a rare one is found too."""
    colors = torch.cat([colors, opponent(read(layers, ABSTRACTION, centers[None]))[:, 0].T])
    drawn = example.offered.drawn(_DRAWN, random)
    usable = example.usable(drawn[None])[0].numpy() > 0
    drawn = drawn[usable] if usable.any() else drawn
    found = opponent(read(example.layers, ABSTRACTION, drawn[None]))[:, 0].T
    nearest = torch.cdist(colors, found).topk(min(len(drawn), _NEAREST // 4), largest=False).indices.T.flatten().numpy()
    _, firsts = np.unique(nearest, return_index=True)
    beside = random.choice(centers, _OTHERS) + random.integers(-3 * side, 3 * side, (_OTHERS, 2))
    beside = beside[example.offered.at(beside).numpy() > 0]
    return np.concatenate([drawn[nearest[np.sort(firsts)[:_NEAREST]]], drawn[:_OTHERS], beside])


def _surroundings(layers: Layers, place: Region, centers: Places, side: int, colors: Tensor) -> tuple[Traits, Tensor]:
    """The traits of the nearest paint outside the place, and how much of that has each patch's color, from 0 to 1."""
    probes = probes_in(centers, 3 * side // 2)
    unlike = length(opponent(read(layers, TEXTURED, probes)) - colors.T[..., None])[0] / _SAME_COLOR
    alike = Example(layers, Region.whole(layers.bounds), place).usable(probes) / (1 + (unlike / 2) ** 4)
    trust = _trust(alike.mean(1), centers, side)
    total = trust.sum(1, keepdim=True)
    return Traits(*(trust @ each / total for each in Traits.of(layers, probes, alike))), total.clamp(max=1)


def _trust(weights: Tensor, centers: Places, reach: float) -> Tensor:
    """[N, N]: how much each patch has to say about each other."""
    return (weights + 1e-4) / (1 + (_apart(centers, centers) / reach) ** 4)


def _without_repeats(cost: Places, candidates: Places, side: int, random: np.random.Generator) -> Places:
    """A candidate's index for each row. Each choice makes the candidates that overlap it dearer."""
    chosen, worn = np.empty(len(cost), int), np.zeros(len(candidates))
    for index in random.permutation(len(cost)):
        chosen[index] = (cost[index] + worn).argmin()
        worn += _REPEAT * (1 - np.abs(candidates - candidates[chosen[index]]) / (0.7 * side)).clip(min=0).prod(1)
    return chosen


def _apart(some: Places, others: Places) -> Tensor:
    return torch.cdist(torch.from_numpy(some).double(), torch.from_numpy(others).double()).float()
