"""Dark ridges that stand out from the texture around them, one octave of widths at a time.

All tensors are [1, H, W]. Lengths and areas count a level's own pixels, in which a ridge is 6 wide at most.
"""

import torch
from torch import Tensor

from underpaint.imaging.blur import gaussian
from underpaint.imaging.components import Components
from underpaint.imaging.grid import enlarge, shrink, shrink_to_darkest
from underpaint.imaging.morphology import closing, dilate, erode, opening, spread_dark

WIDTH = 6

_RADIUS = WIDTH // 2
_FAINTEST = 0.06  # a ridge must be about this deep on calm, light paper,
_TEXTURE_MARGIN = 11.0  # and deeper still by this multiple of the texture around it
_EVIDENCE = 15.0  # the least sum, over a ridge, of how far its pixels clear that bar
_COMPANY = 0.012  # the share of its surroundings that sure lines cover
_BOLD_FAINTEST = 0.1
_BOLD_UNEVENNESS = 0.075  # as a share of its depth
_BOLD_SLENDERNESS = 6.0  # length over width
_BOLD_LENGTH, _BOLD_LENGTH_IN_DOUBT = 12, 70
_SHAPE_UNEVENNESS = 0.15  # a pixel no deeper than this lies in a broad shape
_NEARBY = 32  # how far away such a shape casts doubt on a stroke of its own tone
_EDGE = 0.3  # a line ends where it is this share as deep as at its darkest


class Level:
    """One level of the pyramid. Its cuts say, for each pixel: darker than this belongs to a line."""

    def __init__(self, tone: Tensor, darkest: Tensor) -> None:
        self.tone = tone
        self.darkest = darkest  # among the picture's pixels that each of ours covers
        self.paper = closing(tone, _RADIUS)
        self.texture = self._texture()

    def halved(self) -> "Level":
        return Level(shrink(self.tone, 2), shrink_to_darkest(self.darkest, 2))

    def fine_cut(self, demand: float, radius: int = _RADIUS) -> Tensor:
        """Any ridge up to twice `radius` wide that stands out enough."""
        paper = self.paper if radius == _RADIUS else closing(self.tone, radius)
        texture = self.texture * (radius / _RADIUS) ** 0.7  # it is shallower up close
        score = (paper - self.tone) / ((_FAINTEST * (0.3 + paper) + texture) * demand)
        ridges = Components(score > 0.7)
        evidence = ridges.sum((score - 1).clamp(min=-0.1))
        lines = ridges.where(evidence > _EVIDENCE)
        if radius == 1:
            # Hairlines are too slight to prove themselves one by one: the company of sure ones counts.
            company = enlarge(gaussian(shrink(lines.float(), 8), 3), 8, score.shape, "nearest")
            lines |= ridges.where((evidence > 1) & (ridges.sum(company > _COMPANY) > 0))
        return self._cut(lines, paper)

    def bold_cut(self, demand: float, darkest_shape_nearby: Tensor) -> Tensor:
        """Only ridges that are plainly strokes: long, evenly inked, and not the tip of a shape."""
        depth = spread_dark(self.paper, self.tone, 6) - self.tone
        darkest = erode(self.darkest, 1)
        solid = self.tone - darkest < 0.15 * depth
        score = depth / ((_BOLD_FAINTEST * (0.3 + self.paper) + 0.35 * self.texture) * demand)
        ridges = Components(solid & (score > 1))
        among_shapes = ridges.sum(darkest_shape_nearby - self.tone < 0.15 * depth) > 0.3 * ridges.areas
        doubtful = among_shapes | (ridges.sum(score) < 2.5 * ridges.areas)
        lengths = ridges.lengths()
        long = lengths > torch.where(doubtful, _BOLD_LENGTH_IN_DOUBT, _BOLD_LENGTH)
        slender = lengths * lengths > _BOLD_SLENDERNESS * ridges.areas
        # A pen leaves a flat bottom, where a brush leaves a trough.
        flat = ridges.sum((self.tone - darkest) / depth.clamp(min=1e-3)) < _BOLD_UNEVENNESS * ridges.areas
        return self._cut(ridges.where(long & slender & flat), self.paper)

    def darkest_shape_nearby(self) -> Tensor:
        return erode(torch.where(self.paper - self.tone < _SHAPE_UNEVENNESS, self.tone, 1), _NEARBY)

    def _cut(self, ridges: Tensor, paper: Tensor) -> Tensor:
        return dilate(ridges, 1) * (paper - _EDGE * (paper - erode(self.darkest, 1)))

    def _texture(self) -> Tensor:
        # Line art lies on its upper or lower envelope nearly everywhere; brushwork wanders between.
        # Averaging square roots keeps the lines' own soft edges from counting for much.
        wander = torch.minimum(self.paper - self.tone, self.tone - opening(self.tone, _RADIUS))
        local = gaussian(shrink((wander + 0.002).sqrt(), 4), 3)
        # Crowded lines look like texture too. The picture's calmer parts tell which it is.
        calm = local.flatten().kthvalue(1 + local.numel() // 4).values
        return enlarge(local * local.clamp(max=calm) * _TEXTURE_MARGIN, 4, self.tone.shape)
