"""The layers of the Controls group, and what a missing or erased pixel of one means."""

from typing import NamedTuple

import numpy as np

from underpaint.encoding import Pixels, convert
from underpaint_common import stack
from underpaint_common.filters import MASKS
from underpaint_common.geometry import Box


class Control(NamedTuple):
    channels: int
    neutral: float


CONTROLS = {
    stack.ABSTRACTION: Control(3, 1.0),
    stack.INK_COLOR: Control(3, 0.1),
    **{name: Control(1, mask.neutral) for name, mask in MASKS.items()},
    stack.RESIDUAL_ADD: Control(3, 0.0),
    stack.RESIDUAL_SUBTRACT: Control(3, 0.0),
    stack.RESIDUAL_LINES: Control(1, 0.0),
    stack.ALPHA: Control(1, 1.0),
}


def flatten_control(role: str, pixels: Pixels, box: Box, bounds: Box) -> Pixels:
    """A layer as an editor saves it (RGB or RGBA, covering `box`), as the control that covers `bounds`."""
    channels, neutral = CONTROLS[role]
    shared = box.intersection(bounds)
    pixels = pixels[shared.relative_to(box).slices] if shared.area else pixels[:0, :0]
    values = pixels[..., :3] if channels == 3 else pixels[..., 1:2]
    rest = convert(np.full((1, 1, channels), neutral, np.float32), pixels.dtype)
    if pixels.shape[2] == 4:
        values, under, alpha = (convert(each, np.dtype(np.float32)) for each in (values, rest, pixels[..., 3:]))
        values = convert(values * alpha + under * (1 - alpha), pixels.dtype)
    if shared == bounds:
        return np.ascontiguousarray(values)
    control = np.tile(rest, (bounds.height, bounds.width, 1))
    if shared.area:
        control[shared.relative_to(bounds).slices] = values
    return control
