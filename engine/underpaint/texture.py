"""The generated layers: Result, and the Texture group that adds up to it in an editor's own blend modes."""

from collections.abc import Collection

import numpy as np
import torch
from torch import Tensor

from underpaint.encoding import Pixels, to_pixels, white
from underpaint.filters import pipeline
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint_common.filters import filters_for
from underpaint_common.geometry import Box
from underpaint_common.stack import RESULT, TEXTURE_RESIDUAL, TEXTURE_SHAPES, texture_role


def generated_layers(layers: Layers, progress: Progress) -> dict[str, Pixels]:
    return generated_region(layers, layers.bounds, [each.name for each in filters_for(layers.in_use)], progress)


@torch.no_grad()
def generated_region(layers: Layers, region: Box, stages: Collection[str], progress: Progress) -> dict[str, Pixels]:
    """By role, with a layer for each of these stages. Result and Shapes carry the alpha; the others are opaque."""
    dtype = layers.encoding.dtype
    generated = {RESULT: layers.blank(region), TEXTURE_SHAPES: layers.blank(region)}
    for role in (*map(texture_role, stages), TEXTURE_RESIDUAL):
        generated[role] = np.empty((region.height, region.width, 3), dtype)

    for window in layers.windows(region, progress):
        traced = pipeline.trace(window.masks, window.guides)
        steps = {texture_role(name): window.stored(color) for name, color in traced if name in stages}
        *_, filtered = steps.values()
        steps[TEXTURE_RESIDUAL] = filtered + window.residual()
        beneath = window.stored(window.guides.abstraction)
        tile = {RESULT: steps[TEXTURE_RESIDUAL], TEXTURE_SHAPES: beneath}
        for role, wanted in steps.items():
            tile[role], beneath = _linear_light(beneath, wanted, layers)
        for role, values in tile.items():
            generated[role][window.box.relative_to(region).slices][..., :3] = to_pixels(values, dtype)
    return generated


def _linear_light(beneath: Tensor, wanted: Tensor, layers: Layers) -> tuple[Tensor, Tensor]:
    """The layer that comes nearest to `wanted`, and what it really gives, for the next layer to take up."""
    layer = (wanted - beneath + 1) * 0.5
    if layers.encoding.dtype.kind == "f":
        return layer, wanted
    # Whole levels can only step by odd amounts. Where both ways are as good, take one that is not clipped.
    top = white(layers.encoding.dtype)
    layer = (layer * top + (0.5 - wanted).sign() * 0.25 + 0.01).round_() / top
    return layer, (beneath + 2 * layer - 1).clamp_(0, 1)
