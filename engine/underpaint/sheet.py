"""A contact sheet: source, shapes, masks and result side by side."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from underpaint.encoding import Pixels
from underpaint.files import images
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint.thumbnail import thumbnail
from underpaint_common.filters import MASKS
from underpaint_common.stack import ABSTRACTION, INK_COLOR

_PANEL = 400
_GAP, _CAPTION = 10, 24
_COLUMNS = 5


def write_sheet(layers: Layers, source: Pixels, path: Path) -> None:
    panels = {
        "Source": source,
        "Shapes": layers.pixels[ABSTRACTION],
        "Ink color": layers.pixels[INK_COLOR],
        "Filters, without the residual": layers.render(layers.bounds, False, Progress()),
        "Result": layers.render(layers.bounds, True, Progress()),
        **{f"{mask.label} [{name}]": layers.pixels[name] for name, mask in MASKS.items()},
    }
    images.write(images.Picture(_laid_out(panels)), path)


def _laid_out(panels: dict[str, Pixels]) -> Pixels:
    small = {caption: thumbnail(pixels, _PANEL) for caption, pixels in panels.items()}
    height, width = small["Shapes"].shape[:2]
    step_x, step_y = max(width, 280) + _GAP, height + _CAPTION + _GAP
    size = (_COLUMNS * step_x + _GAP, math.ceil(len(small) / _COLUMNS) * step_y + _GAP)
    sheet = Image.new("RGB", size, (64, 64, 64))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for index, (caption, pixels) in enumerate(small.items()):
        x, y = _GAP + index % _COLUMNS * step_x, _GAP + index // _COLUMNS * step_y
        panel = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGBA")
        draw.text((x, y + 2), caption, "white", font)
        sheet.paste(panel, (x, y + _CAPTION), panel)
    return np.asarray(sheet)
