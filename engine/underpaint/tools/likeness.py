"""How far colors are from being one paint, in light or in shade."""

import numpy as np
import torch
from skimage.color import rgb2lab
from torch import Tensor

from underpaint.encoding import Pixels
from underpaint.tools.palette import palette, sampled

KINDRED = 14.0  # colors further apart than this are never one paint

_LEVELS = 48  # for each channel, in the table of distances
_RIVALS = 4
_SPAN = 0.4
_LAB_OFFSET = 16  # dimming the light scales a, b, and L plus this, alike


class Likeness:
    """To the paint that prevails among some colors. The others are strays: selections spill."""

    def __init__(self, colors: Pixels) -> None:
        """`colors` is [N, 3]."""
        samples = _samples(sampled(colors))
        levels = np.linspace(0, 1, _LEVELS, dtype=np.float32)
        grid = rgb2lab(np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1).reshape(-1, 3))
        self._table = torch.from_numpy(unlikeness(grid, samples[:, None]).min(0)).float()

    def distance(self, picture: Tensor) -> Tensor:
        """[3, H, W] to [1, H, W]."""
        red, green, blue = (picture * (_LEVELS - 1)).round_().int()
        return self._table[(red * _LEVELS + green) * _LEVELS + blue][None]


def _samples(colors: Pixels) -> Pixels:
    """A few colors in Lab that span the prevailing paint: the means of its thirds, along its two main axes."""
    lab, rivals = rgb2lab(colors), rgb2lab(palette(colors, _RIVALS))
    unlike = unlikeness(lab, rivals[:, None])
    lab = lab[unlike[(unlike < KINDRED / 2).sum(1).argmax()] < KINDRED]
    axes = np.linalg.eigh(np.cov(lab.T, bias=True)).eigenvectors.T[1:]
    thirds = [third for axis in axes for third in np.array_split(lab[np.argsort(lab @ axis)], min(3, len(lab)))]
    # Drawn toward the middle, or a paint of many colors would take in all its neighbors.
    return np.stack([third.mean(0) for third in thirds]) * _SPAN + lab.mean(0) * (1 - _SPAN)


def unlikeness(one: Pixels, other: Pixels) -> Pixels:
    """Between [..., 3] colors in Lab.

    Like CIE94, but both are seen in the darker one's light, and lightness counts less as they get more vivid:
    gray things have nothing else to tell them apart.
    """
    darker = np.minimum(one[..., 0], other[..., 0]) + _LAB_OFFSET
    tint, its_tint = ((lab[..., 1] + 1j * lab[..., 2]) * darker / (lab[..., 0] + _LAB_OFFSET) for lab in (one, other))
    vividness, duller = np.sqrt(abs(tint * its_tint)), abs(tint) - abs(its_tint)
    hue = (abs(tint - its_tint) ** 2 - duller**2).clip(min=0) / (1 + 0.012 * vividness) ** 2
    step = abs(one[..., 0] - other[..., 0])
    lighter = step / (1.8 + 0.12 * vividness * (1 + step / darker))
    return np.sqrt(lighter**2 + (duller / (1 + 0.03 * vividness)) ** 2 + hue)
