"""Outlines around the shapes, by the extended difference of Gaussians (Winnemöller et al. 2012)."""

import torch
from torch import Tensor

from underpaint.filters import smoothing
from underpaint.filters.guides import Guides, Masks, Peak, guide, is_idle, strength
from underpaint.imaging.blur import gaussian, gaussian_reach
from underpaint.imaging.color import luma

_SIGMA = 1.0
_SIGMA_RATIO = 1.6
_EMPHASIS = 60.0
_THRESHOLD = 0.25  # what weaker borders would draw is dropped, so flat areas stay clean
_STEEPNESS = 1.5
_DARKNESS = 0.8


def apply(color: Tensor, masks: Masks, guides: Guides) -> Tensor:
    if is_idle(masks["contour_amount"]):
        return color
    outline = 1 - xdog(_difference(guides), masks["contour_amount"] * _EMPHASIS, -_THRESHOLD, _STEEPNESS)
    return color * (1 - (outline * strength(masks["contour_opacity"]) * _DARKNESS).clamp(max=1))


def reach(scale: int, peak: Peak) -> int:
    return smoothing.near_reach(scale) + gaussian_reach(_SIGMA_RATIO * _SIGMA * scale)


def difference_of_gaussians(tone: Tensor, sigma: float) -> Tensor:
    return gaussian(tone, sigma) - gaussian(tone, _SIGMA_RATIO * sigma)


def xdog(difference: Tensor, emphasis: Tensor, epsilon: float, phi: float) -> Tensor:
    """XDoG's soft threshold: 1 is paper, 0 is line. Without its tone term, which blackens dark areas."""
    return 1 + torch.tanh(((emphasis * difference - epsilon) * phi).clamp(max=0))


@guide
def _difference(guides: Guides) -> Tensor:
    return difference_of_gaussians(luma(smoothing.near_bilateral(guides)), _SIGMA * guides.settings.scale)
