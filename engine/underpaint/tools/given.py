"""Running a tool on inputs in the forms that a script gives them."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ImageColor

from underpaint.encoding import Pixels, in_light, to_tensor
from underpaint.files import images, openraster
from underpaint.files.images import ImageLike
from underpaint.imaging.color import luma
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint.tools import named, run
from underpaint.tools.edit import Edit, as_weight
from underpaint.tools.workpiece import CPU
from underpaint_common.errors import UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.limits import PICTURE_SUFFIXES
from underpaint_common.tools import EXAMPLE, PAINT, SOURCE

SelectionLike = ImageLike | Sequence[int]
PaintLike = ImageLike | Sequence[float]


def run_given(name: str, layers: Layers, arguments: Mapping[str, Any]) -> Edit | Pixels:
    """`arguments` hold the tool's inputs, its options, and perhaps a `progress` callback."""
    tool, options = named(name), dict(arguments)
    progress = Progress(options.pop("progress", None))
    given = {each: options.pop(each, None) for each in (*tool.needs, *tool.takes)}
    inputs = {each: _input(each, value, layers) for each, value in given.items() if value is not None}
    return run(name, layers, inputs, options, progress)


def _input(name: str, given: SelectionLike | PaintLike | Layers, layers: Layers) -> Pixels:
    if name == EXAMPLE and isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".ora":
        given = openraster.load(Path(given), layers.device).layers
    if isinstance(given, Layers):
        return in_light(given.render(given.bounds, True, Progress()), given.encoding.linear, layers.encoding.linear)
    if name not in (PAINT, SOURCE, EXAMPLE):
        return _selection(name, given, layers.bounds)
    if name == PAINT and not is_picture(given):
        color = in_light(_color(given), False, layers.encoding.linear)
        return np.broadcast_to(color, (layers.bounds.height, layers.bounds.width, color.shape[2]))
    if isinstance(given, str | os.PathLike):
        picture = images.as_picture(given)
        return in_light(picture.pixels, picture.linear, layers.encoding.linear)
    return images.as_color(np.asarray(given))


def _selection(name: str, given: SelectionLike | PaintLike, bounds: Box) -> Pixels:
    if isinstance(given, str | os.PathLike):
        pixels = images.as_picture(given).pixels
    elif np.ndim(given) > 1:
        array = np.asarray(given)
        pixels = images.as_color(array * np.uint8(255) if array.dtype == bool else array)
    else:
        return _rectangle(name, np.ravel(given).tolist(), bounds)
    values = to_tensor(pixels, CPU)
    return as_weight(luma(values[:3]) * values[3:] if len(values) == 4 else luma(values))


def _rectangle(name: str, sides: list[int], bounds: Box) -> Pixels:
    if len(sides) != 4 or not all(isinstance(side, Integral) for side in sides):
        raise UnderpaintError(f"The {name} must be a mask, or x, y, width and height in whole pixels, not {sides}.")
    box = Box(*sides).intersection(bounds)
    if not box.area:
        raise UnderpaintError(
            f"The {name} {tuple(sides)} is empty or outside the picture, {bounds.width} × {bounds.height}."
        )
    selection = np.zeros((bounds.height, bounds.width, 1), np.uint8)
    selection[box.slices] = 255
    return selection


def is_picture(given: PaintLike) -> bool:
    if isinstance(given, str | os.PathLike):
        return Path(given).suffix.lower() in PICTURE_SUFFIXES
    return np.ndim(given) > 1


def _color(given: PaintLike) -> Pixels:
    """[1, 1, 3 or 4]. Whole numbers run to 255, unless none is above 1."""
    refusal = UnderpaintError(
        f"The paint {given!r} is neither a color nor a picture. Write a color as #rrggbb, by its CSS name, "
        "or as red, green and blue from 0 to 1."
    )
    if isinstance(given, str | os.PathLike):
        try:
            return np.array([[ImageColor.getrgb(os.fspath(given))]]).clip(0, 255).astype(np.uint8)
        except ValueError as error:
            raise refusal from error
    values = np.ravel(given).tolist()
    top = 255 if all(isinstance(each, Integral) for each in values) and max(values, default=0) > 1 else 1
    if len(values) not in (3, 4) or not all(isinstance(each, Real) and 0 <= float(each) <= top for each in values):
        raise refusal
    return np.array([[values]], np.uint8 if top == 255 else np.float32)
