"""A quick look at the shapes and lines that a decomposition will find."""

import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from underpaint.decomposition import default_segments, filter_scale, visible_colors
from underpaint.encoding import Encoding, Pixels, to_pixels, to_tensor
from underpaint.imaging.color import mix
from underpaint.imaging.grid import enlarge, shrink
from underpaint.ink.separation import separate
from underpaint.progress import Progress
from underpaint.shapes.superpixels import superpixels
from underpaint.thumbnail import thumbnail
from underpaint_common.operations import DecomposeOptions

_MOST_PIXELS = 1_500_000  # up to here the preview is the real thing; beyond, it works on a reduced copy
_SHAPES_ACROSS = 16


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
    shapes = mix(paper, shapes, alpha)
    panels = {
        "Shapes": shapes,
        "Close up": _close_up(shapes, segments, size),
        "Lines": mix(paper, ink.color, ink.coverage * alpha),
    }
    return {caption: thumbnail(to_pixels(panel, np.dtype(np.uint8)), size) for caption, panel in panels.items()}


def _close_up(shapes: Tensor, segments: int, size: int) -> Tensor:
    """The middle of the picture, large enough for single shapes to show."""
    height, width = shapes.shape[-2:]
    share = min(1, _SHAPES_ACROSS / math.sqrt(segments))
    rows, columns = math.ceil(height * share), math.ceil(width * share)
    middle = shapes.narrow(1, (height - rows) // 2, rows).narrow(2, (width - columns) // 2, columns)
    zoom = math.ceil(min(size, max(height, width)) / max(rows, columns))
    return enlarge(middle, zoom, (rows * zoom, columns * zoom), "nearest")
