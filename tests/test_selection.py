import numpy as np
import pytest

import pictures
from underpaint.selection import split
from underpaint_common.errors import UnderpaintError


@pytest.mark.parametrize("alpha", [1, None], ids=["opaque", "translucent"])
def test_the_parts_composite_to_the_whole(alpha):
    pixels = pictures.with_alpha(pictures.photo(), alpha)
    selection = np.zeros((150, 200, 1), np.uint8)
    selection[30:90, 50:150, 0] = np.linspace(1, 255, 60)[:, None]
    parts = split(pixels, selection)
    over = np.zeros((150, 200))
    over[parts.box.slices] = parts.inside[..., 3] / 255
    assert np.abs(over * 255 + (1 - over) * parts.outside[..., 3] - pixels[..., 3]).max() <= 0.5
    assert np.array_equal(parts.outside[selection[..., 0] == 0], pixels[selection[..., 0] == 0])
    assert parts.box.x == 50 and parts.box.bottom == 90


def test_an_opaque_picture_needs_no_alpha():
    assert split(pictures.with_alpha(pictures.photo(), 1), None).inside.shape == (150, 200, 3)


def test_a_selection_of_transparent_pixels_is_refused():
    selection = np.zeros((150, 200, 1), np.uint8)
    selection[:, :10] = 255
    with pytest.raises(UnderpaintError, match="selected"):
        split(pictures.with_alpha(pictures.photo()), selection)
