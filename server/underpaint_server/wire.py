"""Between an editor's raw pixels and the engine's arrays."""

from collections.abc import Sequence

import numpy as np

from underpaint.encoding import Pixels, convert, white
from underpaint_common.protocol import PixelFormat, ProtocolError


def from_frames(frames: Sequence[memoryview], pixel_format: PixelFormat, width: int, height: int) -> Pixels:
    """The frames joined, as [H, W, C] in the order Y or RGB, then alpha."""
    expected, received = width * height * pixel_format.pixel_bytes, sum(map(len, frames))
    if received != expected:
        raise ProtocolError(f"{width} × {height} such pixels are {expected} bytes, but {received} came.")
    pixels = np.frombuffer(b"".join(frames), pixel_format.sample).reshape(height, width, -1)
    return pixels.take([2, 1, 0, 3], axis=2) if pixel_format.channels == "BGRA" else pixels


def to_frame(pixels: Pixels, pixel_format: PixelFormat) -> memoryview:
    """From a mask, RGB or RGBA. Gray takes the green channel, as a gray document's layers stay gray."""
    pixels = convert(pixels, np.dtype(pixel_format.sample))
    height, width, channels = pixels.shape
    raw = np.empty((height, width, len(pixel_format.channels)), pixels.dtype)
    for index, letter in enumerate(pixel_format.channels.replace("Y", "G")):
        if letter == "A" and channels < 4:
            raw[..., index] = white(pixels.dtype)
        else:
            raw[..., index] = pixels[..., min("RGBA".index(letter), channels - 1)]
    return raw.data.cast("B")
