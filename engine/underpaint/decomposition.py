"""From a picture to its layers: lines, then shapes, then masks, then what is left over."""

import numpy as np
import torch
from torch import Tensor

from underpaint.encoding import Encoding, Pixels, to_pixels, to_tensor
from underpaint.filters import pipeline
from underpaint.fitting.color import fit_color
from underpaint.fitting.height import fit_height, wanted_shade
from underpaint.imaging.inpaint import push_pull
from underpaint.ink.separation import separate
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint.shapes.superpixels import superpixels
from underpaint_common.errors import UnderpaintError
from underpaint_common.operations import DecomposeOptions
from underpaint_common.stack import (
    ABSTRACTION,
    ALPHA,
    INK_COLOR,
    RESIDUAL_ADD,
    RESIDUAL_LINES,
    RESIDUAL_SUBTRACT,
    TEXTURED,
    Settings,
)


def filter_scale(pixels: int) -> int:
    """A larger picture has larger brushwork, but also more of it: hence a cube root and not a square root."""
    return max(1, round((pixels / 250_000) ** (1 / 3)))


def usual_spacing(scale: int) -> int:
    """The width of shapes that the smoothing at this scale can just melt together."""
    return 7 * scale


def default_segments(pixels: int) -> int:
    return max(1, round(pixels / usual_spacing(filter_scale(pixels)) ** 2))


@torch.no_grad()
def decompose_pixels(
    source: Pixels, encoding: Encoding, options: DecomposeOptions, device: torch.device, progress: Progress
) -> Layers:
    """`source` is [H, W, 3], or [H, W, 4] with straight alpha."""
    layers = _fit(source, encoding, options, device, progress)
    if source.shape[2] == 4:
        layers = layers.with_pixels({ALPHA: source[..., 3:].copy()})
    return with_residual(layers, source, progress.part(0.82, 1, "Keeping the rest"))


def visible_colors(source: Pixels, encoding: Encoding, device: torch.device) -> Tensor:
    """The picture's colors, continued into its transparent parts, whose own colors nobody chose."""
    picture = encoding.decode(source[..., :3], device)
    if source.shape[2] == 3 or source[..., 3].all():
        return picture
    if not source[..., 3].any():
        raise UnderpaintError("There is nothing to decompose: the picture is fully transparent.")
    return push_pull(picture, to_tensor(source[..., 3:], device).gt_(0))


def with_residual(layers: Layers, wanted: Pixels, progress: Progress) -> Layers:
    """Set the residual so that the layers render to `wanted`."""
    dtype = layers.encoding.dtype
    added, subtracted = (np.empty((*wanted.shape[:2], 3), dtype) for _ in range(2))
    for window in layers.windows(layers.bounds, progress):
        filtered = window.stored(pipeline.run(window.masks, window.guides))
        missing = to_tensor(wanted[window.box.slices][..., :3], layers.device) - filtered
        added[window.box.slices] = to_pixels(missing.clamp(min=0), dtype)
        subtracted[window.box.slices] = to_pixels(missing.neg_().clamp_(min=0), dtype)
    return layers.with_pixels(
        {RESIDUAL_ADD: added, RESIDUAL_SUBTRACT: subtracted, RESIDUAL_LINES: layers.pixels["contour_ink"]}
    )


def missing_shade(layers: Layers, ground: Tensor, progress: Progress) -> Tensor:
    """The shading that takes the layers' flat paint to `ground`, the picture without its lines."""
    shade = torch.empty_like(ground[:1])
    for window in layers.windows(layers.bounds, progress):
        wanted = wanted_shade(ground[:, *window.outer.slices], window.masks, window.guides)
        shade[:, *window.box.slices] = window.inner(wanted)
    return shade


def _fit(
    source: Pixels, encoding: Encoding, options: DecomposeOptions, device: torch.device, progress: Progress
) -> Layers:
    height, width = source.shape[:2]
    settings = Settings(scale=filter_scale(height * width), linear=encoding.linear)

    step = progress.part(0, 0.38, "Finding lines")
    ink = separate(visible_colors(source, encoding, device), options, settings.scale, step)
    ground = ink.ground
    pixels = {
        INK_COLOR: encoding.encode_control(ink.color),
        "contour_ink": encoding.encode_control(ink.coverage),
    }
    del ink

    segments = options.segments or default_segments(height * width)
    shapes = superpixels(ground, segments, options.compactness, progress.part(0.38, 0.54, "Cutting shapes"))
    pixels[ABSTRACTION] = pixels[TEXTURED] = encoding.encode_control(shapes)
    masks = fit_color(shapes, ground, settings.scale, progress.part(0.54, 0.6, "Fitting color"))
    pixels |= {name: encoding.encode_control(mask) for name, mask in masks.items()}
    del shapes, masks

    layers = Layers.completed(pixels, encoding, settings, device)
    step = progress.part(0.6, 0.82, "Fitting relief")
    shade = missing_shade(layers, ground, step.part(0, 0.6))
    del ground
    relief = fit_height(shade, settings, step.part(0.6, 1))
    return layers.with_pixels({"relief_height": encoding.encode_control(relief)})
