"""Ink, laid over everything else in its own color."""

from torch import Tensor

from underpaint.filters.guides import Guides, Masks, Peak, strength
from underpaint.imaging.color import mix

_DEEPENING = 0.7  # opaque lines cannot cover more, so extra strength darkens their ink


def apply(color: Tensor, masks: Masks, guides: Guides) -> Tensor:
    amount = strength(masks["contour_opacity"])
    ink = guides.ink_color * (1 - (amount - 1).clamp(min=0) * _DEEPENING)
    return mix(color, ink, (masks["contour_ink"] * amount).clamp(max=1))


def reach(scale: int, peak: Peak) -> int:
    return 0
