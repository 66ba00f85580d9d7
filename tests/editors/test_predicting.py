"""Re-predicting texture, in each real editor."""

import shutil

import numpy as np
import pytest
from scipy import ndimage

import pictures
import underpaint
from editors.painting import assert_rendered, changed, paint, says, shows, start

pytestmark = [pytest.mark.editor, pytest.mark.live, pytest.mark.timeout(900)]

CLEAN = pictures.levels(pictures.grainy_paper(600, 400)).astype(np.uint8)
DISTANCE = np.hypot(*(np.indices((400, 600)) - np.array([200, 300])[:, None, None]))


def ring_contrast(canvas):
    """How far the mean of any one circle around the blotch is from that of the clean paper, in levels of green."""
    return np.abs(ndimage.mean(canvas[..., 1] - CLEAN[..., 1], DISTANCE.astype(int), range(10, 45))).max()


# What another sheet of the same paper, which never had a blotch, scores by chance.
CHANCE = max(ring_contrast(pictures.levels(pictures.grainy_paper(600, 400, seed))) for seed in range(1, 21))


def test_a_blotch_is_snapped_to_matched_and_predicted_away(editor):
    """Figure 11 of the decomposition paper."""
    blotched = CLEAN.copy()
    blotched[DISTANCE < 28] = 70, 20, 20
    blotched[DISTANCE < 25] = 200, 50, 40
    start(editor, picture=blotched)
    before = editor.canvas()
    editor.call("select", 265, 60, 70, 70, 0)
    editor.press("Use Selection as Reference")
    editor.call("select", 270, 170, 60, 60, 0)
    for tool in ("Snap to Segments", "Match Colors"):
        editor.press(tool)
    matched = editor.canvas()
    editor.press("Replace everything")
    editor.press("Re-predict Texture")
    healed = editor.canvas()
    assert ring_contrast(matched) > 5 * CHANCE and ring_contrast(healed) < CHANCE
    assert 0.6 < healed[DISTANCE < 28, 1].std() / CLEAN[DISTANCE < 28, 1].std() < 1.5
    assert not changed(before, healed)[DISTANCE > 110].any()
    assert_rendered(editor)

    editor.press("Try Another")
    another = editor.canvas()
    assert changed(healed, another)[DISTANCE < 28].mean() > 0.7 and ring_contrast(another) < CHANCE
    for picture in (healed, matched):
        editor.undo()
        shows(editor, picture)


def test_after_each_edit_of_the_abstraction(editor):
    start(editor)
    before, height = editor.canvas(), editor.pixels("[relief_height]")
    editor.press("After Each Edit")
    editor.call("set_color", 200, 40, 40)
    paint(editor, 300, "Abstraction")
    editor.settle(1.5)
    editor.press("After Each Edit")
    assert "[abstraction]" in editor.call("active")
    assert 0.01 < changed(height, editor.pixels("[relief_height]")).mean() < 0.2
    assert_rendered(editor)
    editor.undo()
    editor.settle()
    assert np.array_equal(editor.pixels("[relief_height]"), height)
    editor.undo()
    shows(editor, before)
    editor.press("Re-predict Texture")
    says(editor, "Nothing was recolored")


def test_a_shared_style_is_listed_and_textures_the_selection(editor, tmp_path):
    name = f'<i>{editor.name}</i> & "波"'
    learned = underpaint.train(pictures.photo(), name, output=tmp_path / "style.safetensors", steps=2)
    (editor.machine.home / "styles").mkdir(parents=True, exist_ok=True)
    shutil.copy(learned, editor.machine.home / "styles" / f"{editor.name}.safetensors")
    start(editor)
    before = editor.canvas()
    editor.call("select", 100, 100, 100, 100, 0)
    editor.choose(f"Style: {name}")
    editor.press("Re-predict Texture")
    editor.choose("Match patches")
    difference = changed(before, editor.canvas())
    assert difference[100:200, 100:200].mean() > 0.5 and not difference[:, 260:].any()
    assert_rendered(editor)

    editor.panel("enter", "style", name)
    editor.press("Learn This Style")
    says(editor, "already a style")
