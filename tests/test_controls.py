"""Each control changes what it names, and nothing else."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label

import pictures
import underpaint
from underpaint.fitting import color as color_fit
from underpaint_common.filters import MASKS

PAPER = pictures.grainy_paper(420, 360)


def inked(ground, coverage, ink):
    return (ground + coverage[..., None] * (np.float32(ink) - ground)).astype(np.float32)


def grain(picture):
    gray = picture.mean(2)
    return np.abs(gray - ndimage.gaussian_filter(gray, 2))


def share_lifted(source, coverage, **options):
    lifted = underpaint.decompose(source, **options).with_masks(contour_opacity=0).render()
    return 1 - np.abs(lifted - PAPER)[coverage > 0.4].mean() / np.abs(source - PAPER)[coverage > 0.4].mean()


@pytest.mark.parametrize("width", [1, 3, 8, 20])
@pytest.mark.parametrize("ink", [(0, 0, 0), (0.05, 0.1, 0.4), (0.8, 0.1, 0.1)], ids=["black", "navy", "red"])
def test_lines_lift_off_without_a_ghost_and_survive_flattening(width, ink):
    coverage = pictures.wavy_line(PAPER.shape, 200, width)
    source = inked(PAPER, coverage, ink)
    document = underpaint.decompose(source)
    lifted, flat = (document.with_masks(**{name: 0}).render() for name in ("contour_opacity", "relief_opacity"))
    near = ndimage.binary_dilation(coverage > 0, iterations=6)
    assert np.abs(ndimage.gaussian_filter(lifted - PAPER, (3, 3, 0))).max() < 0.04
    assert np.abs(lifted - source)[~near].max() < 1e-6
    assert np.abs(flat - source)[coverage > 0.5].mean() < 0.02
    assert grain(flat)[~ndimage.binary_dilation(near, iterations=6)].mean() < 0.3 * grain(PAPER).mean()


def test_erased_ink_takes_its_residual_along_and_new_ink_covers_it():
    coverage = pictures.wavy_line(PAPER.shape, 200, 3)
    halo = ndimage.grey_dilation(coverage, 3) - coverage  # as sharpening leaves it
    document = underpaint.decompose(inked(PAPER, coverage, (0, 0, 0)) + 0.1 * halo[..., None])
    erased, lifted = (document.with_masks(**{name: 0}).render() for name in ("contour_ink", "contour_opacity"))
    assert np.abs(erased - lifted).max() < 0.002
    assert grain(document.with_masks(contour_ink=1).render()[:, :100]).max() < 0.002


def test_a_vivid_line_no_darker_than_its_ground_is_found():
    coverage = pictures.wavy_line(PAPER.shape, 200, 4)
    assert share_lifted(inked(PAPER, coverage, (0.2, 1, 0.2)), coverage) > 0.85


def test_a_dark_shape_stays_when_the_line_that_touches_it_lifts():
    coverage = pictures.wavy_line(PAPER.shape, 200, 3)
    source = inked(PAPER, coverage, (0, 0, 0))
    source[130:230, 150:250] = 0
    lifted = underpaint.decompose(source).with_masks(contour_opacity=0).render()
    assert lifted[132:228, 152:248].max() < 0.05
    assert lifted[:115].min() > 0.3


def test_line_options_decide_what_counts():
    bold, thin = pictures.wavy_line(PAPER.shape, 140, 16), pictures.wavy_line(PAPER.shape, 280, 2)
    source = inked(PAPER, bold + thin, (0, 0, 0))
    assert share_lifted(source, thin, line_width=4) > 0.85
    assert share_lifted(source, bold, line_width=4) < 0.05
    assert not underpaint.decompose(source, lines=False).masks["contour_ink"].any()
    faint = inked(PAPER, thin * 0.13, (0, 0, 0))
    assert share_lifted(faint, thin, line_sensitivity=1) > 0.5 > 0.05 > share_lifted(faint, thin, line_sensitivity=0)


def test_grain_is_not_ink():
    assert not underpaint.decompose(PAPER).masks["contour_ink"].any()


def test_the_segment_count_and_compactness_are_followed():
    def segments(**options):
        colors = pictures.levels(underpaint.decompose(pictures.photo(300, 300), **options).abstraction)
        return label(colors @ [1, 256, 65536], background=-1)

    def border(labels):
        return (np.diff(labels, axis=0) != 0).sum()

    assert 200 < segments(segments=300).max() < 400
    assert 1400 < segments(segments=2000).max() < 2500
    assert border(segments(segments=1000, compactness=1)) < 0.85 * border(segments(segments=1000, compactness=0))


def test_the_fit_explains_most_of_what_the_shapes_lack(document):
    source = pictures.photo() / 255
    assert np.abs(document.render(residual=False) - source).mean() < 0.4 * np.abs(document.abstraction - source).mean()


def test_total_variation_calms_the_masks(document, monkeypatch):
    monkeypatch.setattr(color_fit, "_TV_WEIGHT", 0)
    calm, noisy = (
        np.abs(np.diff(each.masks["contrast"])).mean() for each in (document, underpaint.decompose(pictures.photo()))
    )
    assert calm < 0.6 * noisy


def dabbed(document, name, value):
    rows, columns = np.ogrid[:150, :200]
    flow = ndimage.gaussian_filter(((rows - 75) ** 2 + (columns - 100) ** 2 < 30**2).astype(float), 4)
    mask = document.masks[name]
    return document.with_masks(**{name: mask + flow * (value - mask)}).render() - document.render()


@pytest.mark.parametrize("name", MASKS)
def test_a_white_dab_shows_and_stays_where_it_is(document, name):
    change = np.abs(dabbed(document, name, 1))
    assert np.percentile(change[55:95, 80:120], 98) > 5 / 255
    assert change[:, :40].max() == 0


def test_piled_paint_is_lit_from_the_upper_left_and_keeps_its_color():
    change = dabbed(underpaint.decompose(np.full((150, 200, 3), 128, np.uint8)), "relief_height", 1).mean(2)
    assert change[54, 79] > 0.1 > -0.1 > change[96, 121]
    assert abs(change[75, 100]) < 0.01


def test_outlines_follow_borders_and_leave_flat_areas_clean():
    source = np.full((100, 100, 3), 200, np.uint8)
    source[:, 50:] = 120
    darkening = source / 255 - underpaint.decompose(source).with_masks(contour_amount=1).render()
    assert darkening[:, 48:54].max(1).min() > 0.15
    assert np.abs(darkening[:, np.r_[:42, 60:100]]).max() < 1e-6


def test_bristle_marks_run_along_the_shapes():
    stripes = np.where(np.arange(160)[:, None, None] // 20 % 2, 110, 150).astype(np.uint8).repeat(160, 1)
    for source, along in ((stripes, 1), (stripes.transpose(1, 0, 2), 0)):
        document = underpaint.decompose(source)
        marks = document.with_masks(relief_scale=1).render() - document.render()
        assert np.abs(np.diff(marks, axis=along)).mean() < 0.4 * np.abs(np.diff(marks, axis=1 - along)).mean()


def test_watercolor_moves_edges_and_is_stored_only_once_it_is_used(tmp_path):
    halves = np.full((200, 120, 3), (0.9, 0.8, 0.5), np.float32)
    halves[:, 60:] = 0.2, 0.3, 0.6
    document = underpaint.decompose(halves, lines=False)

    def edge(**masks):
        """Its place and its width, in each row."""
        red = document.with_masks(**masks).render()[..., 0]
        return (red > 0.55).sum(1), (np.abs(red - 0.55) < 0.2).sum(1)

    (dry_place, dry_width), (place, width), (_, wet_width) = edge(), edge(wobble=1), edge(wet_in_wet=1)
    assert dry_place.std() == 0 and place.std() > 1 and width.mean() < dry_width.mean() + 2
    assert wet_width.mean() > 4
    assert "wobble" not in document.layers.in_use
    document.with_masks(wobble=0.6).save(tmp_path / "stack.ora")
    assert (
        np.abs(underpaint.load(tmp_path / "stack.ora").render() - document.with_masks(wobble=0.6).render()).max() < 1e-4
    )
