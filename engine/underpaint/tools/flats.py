"""Flats: the shapes merged to a small palette, with hard, clean borders."""

import numpy as np
import torch
from scipy.cluster.vq import vq
from skimage import measure
from torch import Tensor

from underpaint.encoding import Pixels, to_pixels, white
from underpaint.imaging.blur import bilateral, gaussian, gaussian_reach
from underpaint.imaging.grid import enlarge
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint.tiling import bounds
from underpaint.tools.edit import Inputs
from underpaint.tools.palette import features, palette, sampled
from underpaint.tools.segments import Labels, absorb
from underpaint.tools.workpiece import CPU
from underpaint_common.geometry import Box
from underpaint_common.stack import ABSTRACTION, ALPHA
from underpaint_common.tools import FlatsOptions

# In pixels of the reduced picture, where the filters' scale is 1.
_MELTING_STRIDES = (1, 2, 4, 8)
_ROUNDING = 1.0
_SMALLEST_AREA = 40
_TILE = 128

_MELTING_RANGE = 0.07


def flats(layers: Layers, inputs: Inputs, options: FlatsOptions, progress: Progress) -> Pixels:
    scale, encoding = layers.settings.scale, layers.encoding
    picture = layers.blank(layers.bounds)
    shapes = encoding.decode(layers.pixels[ABSTRACTION][::scale, ::scale], CPU)
    colors = shapes.flatten(1).T.numpy()
    if ALPHA in layers.pixels:
        opaque = picture[..., 3] > white(encoding.dtype) / 2
        picture[..., 3] = opaque * white(encoding.dtype)
        shown = opaque[::scale, ::scale].ravel()
        colors = colors[shown] if shown.any() else colors
    chosen = palette(_balanced(sampled(colors)), options.colors)
    progress.report(0.15)

    # Melted first, or a slow gradient would be cut along the corners of its segments.
    melted = features(bilateral(shapes, _MELTING_STRIDES, _MELTING_RANGE).permute(1, 2, 0).numpy(), options.colors)
    nearest = vq(melted.reshape(-1, 3), features(chosen, options.colors))[0].reshape(melted.shape[:2])
    small = _without_specks(nearest, melted, _SMALLEST_AREA)
    large = _rounded(torch.from_numpy(small)[None], scale, layers.bounds, progress.part(0.4, 0.85))
    large = _without_specks(large, layers.pixels[ABSTRACTION], _SMALLEST_AREA * scale**2 // 2)
    stored = to_pixels(encoding.stored_values(torch.from_numpy(chosen).T[:, None]), encoding.dtype)
    picture[..., :3] = stored[0].take(large, axis=0)
    return picture


def _balanced(colors: Pixels) -> Pixels:
    """Thin out the common colors, so that a small red hat is not outvoted by ten shades of sky."""
    _, kind, counts = np.unique((colors * 12).astype(int), axis=0, return_inverse=True, return_counts=True)
    return colors[np.random.default_rng(0).random(len(colors)) < (3 / np.sqrt(counts))[kind.ravel()]]


def _without_specks(indices: Labels, color: Pixels, smallest: int) -> Labels:
    """Areas that are too small go to their neighbors."""
    areas = measure.label(indices, background=-1, connectivity=1)
    sizes = np.bincount(areas.ravel())
    kept = (sizes >= min(smallest, sizes.max()))[areas]
    return absorb((indices + 1) * kept, color, sum(indices.shape)) - 1


def _rounded(indices: Tensor, factor: int, size: Box, progress: Progress) -> Labels:
    """Enlarged, with each pixel taking the index that is most common around it."""
    large = np.empty((indices.shape[1] * factor, indices.shape[2] * factor), np.int8)
    for box in progress.each(list(bounds(indices.shape).tiles(_TILE, _TILE))):
        outer = box.grown(gaussian_reach(_ROUNDING) + 1).intersection(bounds(indices.shape))
        part = indices[:, *outer.slices]
        present = part.unique()
        votes = gaussian((part == present[:, None, None]).float(), _ROUNDING)
        votes = enlarge(votes, factor, (outer.height * factor, outer.width * factor))
        inner, place = (Box(*(side * factor for side in each)) for each in (box.relative_to(outer), box))
        large[place.slices] = present[votes[:, *inner.slices].max(0).indices].numpy()
    return large[size.slices]
