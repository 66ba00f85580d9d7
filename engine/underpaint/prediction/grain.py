"""Telling a picture's grain from its drawing. A tone is the brightness of paint without ink, [..., 1, H, W]."""

import torch
from torch import Tensor

from underpaint.filters.smoothing import far_strides
from underpaint.imaging.blur import bilateral, gaussian
from underpaint.imaging.grid import enlarge, shrink

_FINEST = 0.002  # below a level of 8 bits
_STANDS_OUT = 6.0  # a step of so many times the usual deviation is drawing
_ALWAYS_DRAWING = 0.2


def grain_of(tone: Tensor, scale: int, like: Tensor | None = None) -> Tensor:
    """The fine detail, without the edges, flecks and lines that stand out from it, or from the grain `like`."""
    limit = _usual_deviation(tone if like is None else like, scale).mul_(_STANDS_OUT).clamp_(max=_ALWAYS_DRAWING)
    return tone - bilateral(tone, far_strides(scale), limit)


def _usual_deviation(tone: Tensor, scale: int) -> Tensor:
    """A geometric mean, which a few strong edges hardly move."""
    planes = tone.flatten(0, -3)
    logarithm = (planes - gaussian(planes, 2 * scale)).abs_().add_(_FINEST).log_()
    return enlarge(torch.exp(gaussian(shrink(logarithm, 4 * scale), 2)), 4 * scale, tone.shape).reshape(tone.shape)
