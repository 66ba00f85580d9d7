from dataclasses import replace

import numpy as np
import pytest
from skimage import measure

import pictures
import underpaint
from underpaint.encoding import Encoding
from underpaint.files.images import as_picture


@pytest.fixture(scope="module")
def drawing():
    line = pictures.wavy_line((150, 200), 100, 3)[..., None]
    return underpaint.decompose(pictures.grainy_paper(200, 150) * (1 - line) + line * (0.2, 0.05, 0.05))


@pytest.mark.parametrize("sliders", [{}, {"contour_opacity": -0.5}, {"contour_opacity": 0.6}])
def test_lines_over_the_rest_give_the_picture(drawing, sliders):
    document = drawing.adjust(**sliders)
    lines, rest = document.extract("lines"), document.adjust(contour_opacity=-1).render(residual=False)
    together = rest + (lines[..., :3] - rest) * lines[..., 3:]
    assert np.abs(together - document.render(residual=False)).max() < 0.01
    assert lines[..., 3].max() > 0.4 and not lines[:, :60, 3].any()


def test_lines_include_outlines_and_end_with_the_alpha():
    document = underpaint.decompose(pictures.with_alpha(pictures.photo()), lines=False)
    assert not document.extract("lines")[..., 3].any()
    alpha = document.adjust(contour_amount=1).extract("lines")[..., 3]
    assert alpha.max() > 0.7 and not alpha[:, :30].any()


@pytest.mark.parametrize("colors", [2, 12, 64])
def test_flats_have_few_colors_and_no_specks(document, colors):
    flats = document.extract("flats", colors=colors)
    palette, indices = np.unique(flats.reshape(-1, 3), axis=0, return_inverse=True)
    assert colors / 2 < len(palette) <= colors
    assert np.bincount(measure.label(indices.reshape(150, 200), background=-1).ravel())[1:].min() >= 20
    assert np.abs(flats - document.abstraction).mean() < 0.3 / colors**0.4


def test_flat_colors_stay_exact(document):
    shapes = np.full((150, 200, 3), (200, 220, 240), np.uint8)
    shapes[40:, 120:], shapes[20:32, 20:32] = (30, 90, 40), (220, 20, 20)
    flats = pictures.levels(document.with_abstraction(shapes).extract("flats"))
    assert set(map(tuple, flats.reshape(-1, 3))) == set(map(tuple, shapes.reshape(-1, 3)))
    assert (flats != shapes).any(2).sum() < 20


def test_height_follows_strength_and_bristles(document):
    assert np.abs(document.extract("height")[..., 0] - document.masks["relief_height"]).max() < 0.003
    assert np.abs(document.adjust(relief_opacity=-1).extract("height") - 0.5).max() < 1e-4
    assert 0.01 < document.with_masks(relief_height=0.5, relief_scale=1).extract("height").std() < 0.04


@pytest.mark.parametrize("linear", [False, True])
def test_maps_hold_plain_values_in_16_bits(document, linear, tmp_path):
    if linear:
        document = replace(document, layers=replace(document.layers, encoding=Encoding(np.dtype(np.uint16), True)))
    y, x = np.mgrid[-75:75, -100:100]
    hill = document.with_masks(relief_height=0.5 + 0.5 * np.exp(-(x**2 + y**2) / 200), relief_opacity=0.5)
    for kind in ("height", "normals"):
        hill.export_extract(kind, tmp_path / f"{kind}.png")
    height, normals = (as_picture(tmp_path / f"{kind}.png").pixels for kind in ("height", "normals"))
    assert height.dtype == normals.dtype == np.uint16
    assert abs(height[0, 0, 0] / 65535 - 0.5) < 0.003
    vectors = normals / 65535 * 2 - 1
    assert np.abs(np.linalg.norm(vectors, axis=2) - 1).max() < 1e-3
    assert np.abs(vectors[0, 0] - (0, 0, 1)).max() < 1e-3
    assert vectors[75, 110, 0] > 0.1 and vectors[65, 100, 1] > 0.1  # right of the top, and above it
