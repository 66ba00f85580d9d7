"""The panel's tools, in each real editor."""

import numpy as np
import pytest

from editors.painting import assert_rendered, changed, names, says, shows, start

pytestmark = [pytest.mark.editor, pytest.mark.live, pytest.mark.timeout(900)]

BLUE_PART, PAPER_PART = (260, 180, 40, 40), (40, 40, 60, 60)


def color_in(editor, box):
    x, y, width, height = box
    color = np.median(editor.canvas()[y : y + height, x : x + width, :3], axis=(0, 1))
    return color[::-1] if editor.name == "krita" else color


def test_segment_tools_are_one_undo_step_each(editor):
    start(editor, ("Green", np.full((400, 600, 3), (40, 160, 60), np.uint8), {"visibility": "hidden"}))
    editor.press("Fill")
    says(editor, "needs a selection")

    editor.call("select", *PAPER_PART, 0)
    editor.press("Use Selection as Reference")
    paper = color_in(editor, PAPER_PART)
    editor.call("select", *BLUE_PART, 0)
    editor.press("Snap to Segments")
    assert all(40 < side < 120 for side in editor.call("selection_size"))

    pictures = [editor.canvas()]
    editor.call("set_color", 200, 30, 30)
    for tool, color in (("Recolor Object", (200, 30, 30)), ("Match Colors", paper), ("Fill", (40, 160, 60))):
        if tool == "Fill":
            editor.choose("Paint with Green")
        editor.press(tool)
        assert np.abs(color_in(editor, BLUE_PART) - color).max() < 16, tool
        pictures.append(editor.canvas())
        assert not changed(*pictures[-2:])[:, :150].any()
    editor.press("Re-segment")
    assert not changed(pictures[0], editor.canvas())[185:215, 265:295].any()  # fitted to the source again
    assert_rendered(editor)
    for picture in reversed(pictures):
        editor.undo()
        shows(editor, picture)


def test_sliders_follow_the_selection_and_a_look_can_be_saved(editor):
    start(editor)
    before = editor.canvas()
    editor.call("select", 100, 100, 200, 150, 0)
    editor.panel("slide", "Line darkness", -1)
    editor.settle()
    rows, columns = np.nonzero(changed(before, editor.canvas()))
    assert (rows.min(), rows.max()) == (100, 249) and columns.min() >= 100 and columns.max() < 300

    name = f'<b>{editor.name}</b> & "波"'
    editor.panel("enter", "look", name)
    editor.press("Save Look")
    says(editor, "Saved as")
    editor.press("Reset")
    shows(editor, before)

    editor.call("deselect")
    editor.choose(name)
    editor.panel("slide", "Turn the light", 90)
    editor.press("Apply")
    assert any("light=225" in each for each in names(editor))
    assert changed(before, editor.canvas()).mean() > 0.5
    assert_rendered(editor)
    editor.undo()
    shows(editor, before)


def test_extracts_are_new_layers(editor):
    start(editor)
    editor.press("Line Art")
    editor.press("Flats")
    assert [layer["name"] for layer in editor.call("tree")[:2]] == ["Line Art", "Flats"]
    assert 0.02 < editor.pixels("Line Art")[..., 3].mean() / 255 < 0.1
    assert len(np.unique(editor.pixels("Flats").reshape(-1, 4), axis=0)) <= 12
    editor.undo()
    assert "Flats" not in names(editor)
