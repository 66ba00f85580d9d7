import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

import pictures
import underpaint

CREAM, NAVY, STRIPE = (245, 238, 215), (35, 62, 104), (44, 96, 140)
ON_THE_WAVE = (52, 70, 5, 5)


def wave(dark=NAVY, light=STRIPE):
    """A striped, flecked shape with a thin tip, and far from it a disc of the same paint. Edges are antialiased."""
    canvas = Image.new("RGB", (4 * 260, 4 * 160), CREAM)
    draw = ImageDraw.Draw(canvas)
    draw.ellipse((80, 80, 560, 560), dark)
    draw.polygon([(540, 290), (660, 320), (540, 350)], dark)
    draw.rectangle((290, 110, 340, 530), light)
    for x, y in np.random.default_rng(0).integers(170, 450, (25, 2)):
        draw.ellipse((x, y, x + 16, y + 16), CREAM)
    draw.ellipse((850, 230, 1010, 390), dark)
    grain = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal((160, 260, 1)), (0.7, 0.7, 0))
    return (np.asarray(canvas.reduce(4)) / 255 + grain * 0.04).clip(0, 1).astype(np.float32)


@pytest.fixture(scope="module")
def blue():
    return underpaint.decompose(wave())


def blueness(picture):
    return picture[..., 2] - picture[..., 0]


@pytest.mark.parametrize("color", [(190, 30, 35), (235, 200, 50)])
def test_no_islands_or_rims_are_left(blue, color):
    before, recolored = blue.render(), blue.recolor(ON_THE_WAVE, color)
    after, body = recolored.render(), ndimage.binary_erosion(blueness(before) > 0.2)
    body[:, 190:] = False
    assert blueness(after)[:, :190].max() < 0.02
    assert np.abs(after[body].mean(0) * 255 - color).max() < 4
    assert np.array_equal(after[:, 190:], before[:, 190:])
    # Nor in the shapes, which show when the relief is flattened.
    assert blueness(recolored.with_masks(relief_opacity=0).render())[:, :150].max() < 0.05


def test_shading_flecks_and_ground_stay(blue):
    before, after = blue.render(), blue.recolor(ON_THE_WAVE, "firebrick").render()
    body, cream = ndimage.binary_erosion(blueness(before) > 0.2), before[..., 0] > 0.93
    body[:, 190:] = False
    assert np.corrcoef(*(each[body] @ (0.3, 0.59, 0.11) for each in (before, after)))[0, 1] > 0.95
    assert np.abs(after - before)[cream].max() < 0.08


def test_a_selection_may_spill(blue):
    after = blue.recolor((14, 70, 30, 20), "firebrick").render()
    assert blueness(after)[:, :190].max() < 0.02
    assert np.array_equal(after[:8], blue.render()[:8])


def test_everywhere_and_no_tolerance(blue):
    assert blueness(blue.recolor(ON_THE_WAVE, "red", everywhere=True).render()).max() < 0.02
    after = blue.recolor(ON_THE_WAVE, "red", tolerance=0).render()
    assert blueness(after)[72, 54] < -0.5 and np.array_equal(after[:, 100:], blue.render()[:, 100:])


def test_a_gray_object_takes_color():
    gray = underpaint.decompose(wave((110, 110, 110), (125, 125, 125)))
    after = gray.recolor(ON_THE_WAVE, (40, 140, 70)).render()
    assert np.abs(np.median(after[50:110, 40:120], axis=(0, 1)) * 255 - (40, 140, 70)).max() < 8
    assert np.array_equal(after[:8], gray.render()[:8])


@pytest.mark.parametrize("hidden", [0, 1])
def test_a_cutout_is_recolored_to_its_edge(hidden):
    picture = wave()
    shown = ndimage.binary_fill_holes(blueness(picture) > 0.2)
    cutout = underpaint.decompose(pictures.with_alpha(np.where(shown[..., None], picture, hidden), shown))
    after = cutout.recolor(ON_THE_WAVE, "firebrick").render()
    assert blueness(after)[:, :190][shown[:, :190]].max() < 0.02
    assert np.array_equal(after[..., 3], shown) and np.array_equal(after[:, 205:], cutout.render()[:, 205:])


def test_a_look_before_is_the_same_as_a_look_after(blue):
    sliders = {"relief_opacity": -0.7, "relief_scale": 0.5, "contour_opacity": 0.3}
    first = blue.adjust(**sliders).recolor(ON_THE_WAVE, "red")
    assert np.array_equal(first.render(), blue.recolor(ON_THE_WAVE, "red").adjust(**sliders).render())


def test_a_photo(document):
    after = document.recolor((35, 95, 12, 12), "#1e5ac8").render()
    orange = blueness(pictures.photo() / 255) < -0.5
    orange[:, 95:] = False  # beyond the white strap
    assert (blueness(after)[orange] > 0.2).mean() > 0.9
    assert np.abs(after - document.render())[20:45, 75:100].max() == 0  # the face
