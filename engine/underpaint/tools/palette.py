"""The few colors that stand for many. Colors are [N, 3], from 0 to 1."""

import warnings

import numpy as np
from scipy.cluster.vq import kmeans2, vq
from skimage.color import rgb2lab

from underpaint.encoding import Pixels

_SAMPLES = 20_000
_ROUNDS = 15


def sampled(colors: Pixels) -> Pixels:
    """Always the same ones."""
    return colors if len(colors) <= _SAMPLES else colors[np.random.default_rng(0).integers(len(colors), size=_SAMPLES)]


def features(colors: Pixels, size: int) -> Pixels:
    """Lab, weighted for a palette's size: a few colors must tell light from dark, and many must not all be grays."""
    hue = min(1.6, 0.3 + size / 8)
    return rgb2lab(colors) * np.array([1, hue, hue], np.float32)


def palette(colors: Pixels, size: int) -> Pixels:
    """At most `size` of these very colors, by k-means."""
    colors = sampled(colors)
    lab = features(colors, size).astype(np.float64)
    size = min(size, len(np.unique(lab, axis=0)))
    with warnings.catch_warnings(action="ignore"):  # of a cluster that ran empty, which only makes one color fewer
        centers, _ = kmeans2(lab, size, _ROUNDS, minit="++", seed=0)
    return np.unique(colors[vq(centers, lab)[0]], axis=0)
