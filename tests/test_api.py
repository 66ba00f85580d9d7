import numpy as np
import pytest
import torch

import pictures
import underpaint
from underpaint.devices import pick_device
from underpaint_common.filters import MASKS


def test_arrays_come_back_as_float32_copies(document):
    assert list(document.masks) == list(MASKS)
    arrays = [document.abstraction, document.ink_color, document.render(), *document.masks.values()]
    assert [each.shape for each in arrays] == [(150, 200, 3)] * 3 + [(150, 200)] * 10
    assert {each.dtype for each in arrays} == {np.dtype(np.float32)}
    before = document.render()
    for each in arrays:
        each[:] = 0
    assert np.array_equal(document.render(), before)


def test_a_change_makes_a_new_document(document):
    before = document.render()
    mask = np.random.default_rng(0).integers(0, 256, (150, 200), np.uint8)
    assert np.array_equal(pictures.levels(document.with_masks(contrast=mask / 255).masks["contrast"]), mask)
    blue = document.with_abstraction(np.broadcast_to([0.2, 0.4, 0.8], (150, 200, 3)))
    assert np.abs(blue.with_masks(contour_opacity=0).render().mean((0, 1)) - [0.2, 0.4, 0.8]).max() < 0.03
    red = document.with_ink_color(np.broadcast_to([1.0, 0, 0], (150, 200, 3))).with_masks(contour_ink=1)
    assert np.abs(red.render(residual=False) - [1, 0, 0]).max() < 0.01
    assert np.array_equal(document.render(), before)


def test_progress_rises_to_one():
    reports = []
    underpaint.decompose(pictures.photo(), progress=lambda share, label: reports.append((share, label)))
    shares, labels = zip(*reports, strict=True)
    assert shares[0] == 0 and shares[-1] == 1 and np.diff(shares).min() > -1e-9
    assert all(labels)


def cancel_at(point):
    def progress(share, label):
        if share >= point:
            raise underpaint.Cancelled

    return progress


@pytest.mark.parametrize("point", [0, 0.3, 0.58, 0.9])
def test_progress_can_cancel(point, document, tmp_path):
    with pytest.raises(underpaint.Cancelled):
        underpaint.decompose(pictures.photo(), progress=cancel_at(point))
    with pytest.raises(underpaint.Cancelled):
        document.save(tmp_path / "stack.ora", progress=cancel_at(point))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        ("missing.png", {}, "No such file"),
        (__file__, {}, "not a picture"),
        (np.zeros((0, 5, 3)), {}, "no pixels"),
        (np.zeros((5, 5, 7)), {}, "channels"),
        (np.zeros((5, 5, 3), int), {}, "uint8"),
        (np.full((5, 5, 3), np.nan), {}, "NaN"),
        (np.full((5, 5, 3), 255.0), {}, "divide"),
        (np.zeros((5, 5, 4)), {}, "transparent"),
        (np.broadcast_to(np.uint8(0), (12000, 12000, 3)), {}, "120 megapixels"),
        (pictures.photo(), {"segments": -1}, "segments must be a whole number from 0"),
        (pictures.photo(), {"segments": 2.5}, "whole number"),
        (pictures.photo(), {"compactness": float("nan")}, "compactness"),
        (pictures.photo(), {"lines": "no"}, "true or false"),
        (pictures.photo(), {"segmnets": 5}, "no option 'segmnets'"),
        (pictures.photo(), {"device": "cuda:99"}, "no device"),
    ],
)
def test_bad_input_is_named(image, options, cause):
    with pytest.raises(underpaint.UnderpaintError, match=cause):
        underpaint.decompose(image, **options)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: document.with_masks(gloss=1), "no mask 'gloss'"),
        (lambda document: document.with_masks(contrast=2), "from 0 to 1"),
        (lambda document: document.with_masks(contrast=np.zeros((3, 4))), "4 × 3.*200 × 150"),
        (lambda document: document.render(region=(190, 0, 20, 20)), "not inside"),
    ],
)
def test_a_bad_change_is_named(document, change, cause):
    with pytest.raises(underpaint.UnderpaintError, match=cause):
        change(document)


@pytest.mark.parametrize(("cuda", "mps", "picked"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_the_best_device_is_picked(monkeypatch, cuda, mps, picked):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert pick_device().type == picked
