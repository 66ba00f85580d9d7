"""A quick look at the shapes and lines that a decomposition will find."""

import math
from dataclasses import replace

import numpy as np
import torch

from underpaint.decomposition import default_segments, filter_scale, visible_colors
from underpaint.encoding import Encoding, Pixels, to_pixels, to_tensor
from underpaint.imaging.color import mix
from underpaint.imaging.grid import shrink
from underpaint.ink.separation import separate
from underpaint.progress import Progress
from underpaint.shapes.superpixels import superpixels
from underpaint.thumbnail import thumbnail
from underpaint_common.operations import DecomposeOptions

_MOST_PIXELS = 1_500_000  # up to here the preview is the real thing; beyond, it works on a reduced copy


@torch.no_grad()
def preview_decomposition(
    source: Pixels,
    encoding: Encoding,
    options: DecomposeOptions,
    size: int,
    device: torch.device,
    progress: Progress,
) -> dict[str, Pixels]:
    """8-bit RGB pictures by caption, at most `size` pixels wide and high."""
    area = source.shape[0] * source.shape[1]
    factor = math.ceil(math.sqrt(area / _MOST_PIXELS))
    picture = shrink(visible_colors(source, encoding, device), factor)
    reduced = replace(options, line_width=math.ceil(options.line_width / factor))
    ink = separate(picture, reduced, filter_scale(picture[0].numel()), progress.part(0, 0.6))
    segments = options.segments or default_segments(area)
    shapes = superpixels(ink.ground, segments, options.compactness, progress.part(0.6, 1))

    paper = picture.new_ones(())
    alpha = shrink(to_tensor(source[..., 3:], device), factor) if source.shape[2] == 4 else paper
    panels = {"Shapes": mix(paper, shapes, alpha), "Lines": mix(paper, ink.color, ink.coverage * alpha)}
    return {caption: thumbnail(to_pixels(panel, np.dtype(np.uint8)), size) for caption, panel in panels.items()}
