"""Small 8-bit copies of pictures, for people to look at."""

import numpy as np
from PIL import Image

from underpaint.encoding import Pixels, convert


def thumbnail(pixels: Pixels, longest_side: int) -> Pixels:
    """[H, W, C] in, and the same channels out."""
    pixels = convert(pixels, np.dtype(np.uint8))
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return np.asarray(image).reshape(image.height, image.width, -1)
