"""Moving one paint's colors to another's, with their light and shade. Colors are [3, H, W]."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from underpaint.imaging.color import luma
from underpaint.tools.palette import sampled

_VARIETY = 0.5  # how much of the strokes' own play of hues is kept
_CORRECTIONS = 4
_TINY = 1e-4


@dataclass(frozen=True)
class Tint:
    """Both colors are [3, 1, 1]."""

    old: Tensor
    new: Tensor

    @classmethod
    def fitted(cls, colors: Tensor, wanted: Tensor) -> Tint:
        """The tint that takes [3, N] colors to `wanted` on average, as far as shading leaves room for that."""
        colors = torch.from_numpy(sampled(colors.T.numpy())).T[:, None]
        tint = cls(colors.mean(2, keepdim=True), wanted)
        for _ in range(_CORRECTIONS):
            tint = replace(tint, new=(tint.new + wanted - tint(colors).mean(2, keepdim=True)).clamp(0, 1))
        return tint

    def __call__(self, color: Tensor) -> Tensor:
        tone, old, new = luma(color), float(luma(self.old)), float(luma(self.new))
        lighter, darker = (tone - old).clamp_(min=0), (old - tone).clamp_(min=0)
        new_tone = new + _fitting(lighter, 1 - old, 1 - new) - _fitting(darker, old, new)
        variety = torch.tensordot(self._turn() * _VARIETY, color - _shaded(self.old, tone), 1)
        return _in_gamut(_shaded(self.new, new_tone) + variety - luma(variety), new_tone)

    def _turn(self) -> Tensor:
        """The rotation about gray that takes the old hue to the new one."""
        angle = _hue(self.new) - _hue(self.old)
        cross = torch.tensor([[0.0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / math.sqrt(3)
        return torch.linalg.matrix_exp(cross * angle)


def _fitting(step: Tensor, old_room: float, new_room: float) -> Tensor:
    """Small steps in tone keep their size; large ones are squeezed into the room left before black or white."""
    return step / (1 + step * max(0, 1 / (new_room + _TINY) - 1 / (old_room + _TINY)))


def _shaded(color: Tensor, tone: Tensor) -> Tensor:
    """One color at many tones: in shade it dims, and in light it keeps its colorfulness for as long as it can."""
    own = luma(color)
    return _in_gamut(tone + (color - own) * (tone / (own + _TINY)).clamp(max=1), tone)


def _in_gamut(color: Tensor, tone: Tensor) -> Tensor:
    """Give up colorfulness, and neither hue nor tone, as the Color blend mode does."""
    chroma = color - tone
    above, below = chroma.amax(0, keepdim=True), -chroma.amin(0, keepdim=True)
    room = torch.minimum((1 - tone) / above.clamp_(min=_TINY), tone / below.clamp_(min=_TINY))
    return chroma.mul_(room.clamp_(0, 1)).add_(tone)


def _hue(color: Tensor) -> float:
    red, green, blue = color.flatten().tolist()
    return math.atan2(math.sqrt(3) * (green - blue), 2 * red - green - blue)
