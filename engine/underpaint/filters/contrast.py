"""Local contrast and saturation."""

from torch import Tensor

from underpaint.filters import smoothing
from underpaint.filters.guides import Guides, Masks, Peak, guide
from underpaint.imaging.blur import binomial
from underpaint.imaging.color import luma

# The most that white adds, and black takes away: too little to reach neon or gray.
_CONTRAST = 0.35
_SATURATION = 0.42


def apply(color: Tensor, masks: Masks, guides: Guides) -> Tensor:
    tone = luma(color)
    change = (color - tone) * _SATURATION + (tone - _surround(guides)) * _CONTRAST
    return color + change * _amount(masks)


def reach(scale: int, peak: Peak) -> int:
    return smoothing.far_reach(scale)


def gain(masks: Masks) -> Tensor:
    """How much a change in brightness grows on its way through this stage."""
    return 1 + _amount(masks) * _CONTRAST


def _amount(masks: Masks) -> Tensor:
    return masks["contrast"] * 2 - 1


@guide
def _surround(guides: Guides) -> Tensor:
    return binomial(luma(guides.abstraction), smoothing.far_strides(guides.settings.scale))
