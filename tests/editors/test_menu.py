"""Filters > Decompose Style, through the real menu of each real editor."""

import time

import numpy as np
import pytest

import pictures
import underpaint
from servers import wait_until
from underpaint_common import stack
from underpaint_common.filters import MASKS

pytestmark = [pytest.mark.editor, pytest.mark.timeout(900)]

PAINTING = ("Painting", pictures.photo(320, 240), {})
PAPER = ("Paper", np.full((240, 320, 3), (230, 210, 160), np.uint8), {})
EXACT = 1e-3


def roles(nodes):
    return [stack.role_of(node["name"]) or node["name"] for node in nodes]


def difference(editor, before):
    return np.abs(editor.canvas() - before).max()


def test_the_stack_equals_its_source_and_is_one_undo_step(editor):
    name = 'Été <&> "波"'
    editor.open((name, *PAINTING[1:]))
    layers_before, before = editor.call("tree"), editor.canvas()
    editor.decompose()

    group, source = layers_after = editor.call("tree")
    assert group["name"] == f"Underpaint: {name} [underpaint]"
    assert not source["visible"]
    result, texture, controls = group["children"]
    assert roles(group["children"]) == ["result", "texture", "controls"]
    assert (result["visible"], texture["visible"], controls["visible"], controls["opacity"]) == (True, False, True, 0)
    assert {"abstraction", *MASKS} - stack.OPTIONAL_CONTROLS <= set(roles(controls["children"]))
    assert difference(editor, before) < EXACT

    editor.undo()
    wait_until(lambda: editor.call("tree") == layers_before, "undo to restore the layers", 10)
    assert difference(editor, before) < EXACT
    editor.redo()
    wait_until(lambda: editor.call("tree") == layers_after, "redo to bring the stack back", 10)
    assert difference(editor, before) < EXACT


@pytest.mark.parametrize("kind", ["8-bit", "16-bit", "linear", "float", "gray"])
def test_result_and_texture_both_give_the_picture(editor, kind):
    editor.open(PAINTING)
    if kind != "8-bit":
        editor.call("convert", kind)
    before = editor.canvas()
    editor.decompose()
    assert difference(editor, before) < EXACT

    editor.call("show", "[result]", False)
    assert editor.canvas().max() == 0
    editor.call("show", "[texture]", True)
    assert difference(editor, before) < 2 + EXACT
    editor.call("show", "[texture_relief]", False)
    assert difference(editor, before) > 10


def test_a_nested_locked_offset_translucent_layer_keeps_its_place_and_blending(editor):
    looks = {"x": "-30", "y": "120", "opacity": "0.8", "composite-op": "svg:multiply"}
    sketch = ("Sketch", pictures.with_alpha(pictures.photo(200, 150)), looks)
    dot = ("Dot", pictures.photo(30, 30), {"x": "100", "y": "130"})
    editor.open(("Folder", [dot, sketch, PAINTING], {}), PAPER)
    editor.call("activate", "Sketch")
    if editor.name == "krita":  # where a layer can have a color space of its own
        editor.call("convert_layer", "Sketch")
    for name in ("Sketch", "Folder"):
        editor.call("lock", name)
    before = editor.canvas()
    editor.decompose()
    assert roles(editor.call("tree")[0]["children"]) == ["Dot", "underpaint", "Sketch", "Painting"]
    assert difference(editor, before) < 1 + EXACT


def test_a_group_is_a_source(editor):
    editor.open(("Folder", [("Sketch", pictures.with_alpha(pictures.photo()), {"x": "40"})], {}), PAPER)
    before = editor.canvas()
    editor.decompose()
    assert roles(editor.call("tree")) == ["underpaint", "Folder", "Paper"]
    assert difference(editor, before) < EXACT


@pytest.mark.parametrize(("addition", "rounding"), [("add_mask", 0), ("add_effect", 1)])
def test_a_layers_mask_and_effects_are_respected(editor, addition, rounding):
    editor.open(("Sketch", pictures.photo(160, 120), {"x": "60", "y": "50"}), PAPER)
    plain = editor.canvas()
    editor.call(addition, "Sketch")
    before = editor.canvas()
    assert np.abs(before - plain).max() > 20
    editor.decompose()
    assert difference(editor, before) < rounding + EXACT


def test_a_layer_deleted_while_the_dialog_is_open_is_not_brought_back(editor):
    editor.open(PAINTING, PAPER)
    editor.open_dialog()
    editor.call("delete", "Painting")
    editor.keys("Return")
    time.sleep(3)  # long enough for a stack to have come
    editor.dismiss()
    assert roles(editor.call("tree")) == ["Paper"]


def test_only_the_selection_is_decomposed(editor):
    editor.open(PAINTING)
    before = editor.canvas()
    editor.call("select", 100, 60, 120, 100, 6)
    editor.decompose()
    assert difference(editor, before) < EXACT
    editor.call("show", "[unselected]", False)
    covered = editor.canvas()[..., -1]
    assert covered[80:140, 120:200].min() == 255
    assert 0 < covered[100, 100] < 255
    assert covered[:45].max() == covered[:, :85].max() == covered[175:].max() == covered[:, 235:].max() == 0


def test_canceling_changes_nothing_and_the_editor_keeps_answering(editor):
    editor.open(("Painting", pictures.photo(3000, 3000), {}))
    before = editor.call("tree")
    editor.open_dialog()
    editor.keys("Return")
    assert editor.call("tree") == before
    assert editor.dialog(), "the editor answered only after the work was done"
    editor.dismiss()
    assert editor.call("tree") == before


@pytest.mark.parametrize(
    ("fault", "cause"), [("empty layer", "empty"), ("empty selection", "selected"), ("unsupported", "Convert it")]
)
def test_bad_input_gets_a_message_and_changes_nothing(editor, fault, cause):
    corner = pictures.with_alpha(pictures.photo(40, 40), 0 if fault == "empty layer" else 1)
    editor.open(("Corner", corner, {}), PAPER)
    if fault == "empty selection":
        editor.call("select", 200, 100, 50, 50, 0)
    if fault == "unsupported":
        editor.call("convert", fault)
    before = editor.call("tree")
    editor.open_dialog()
    editor.keys("Return")
    # GIMP's dialog is a process of its own, so there the message is read from the scripted call.
    message = (lambda: editor.call("script", {})) if editor.name == "gimp" else (lambda: editor.call("dialog_error"))
    assert cause in wait_until(message, "the message", 30)
    editor.dismiss()
    assert editor.call("tree") == before


def test_a_saved_stack_opens_in_the_editor_and_comes_back(editor):
    path, again = editor.mailbox / "stack.ora", editor.mailbox / "again.ora"
    editor.open(PAINTING)
    before = editor.canvas()
    editor.call("close_all")
    underpaint.decompose(PAINTING[1]).save(path)
    editor.call("open_file", path)
    assert difference(editor, before) < EXACT
    editor.call("save", again)
    assert np.array_equal(pictures.levels(underpaint.load(again).render()), PAINTING[1])


def test_a_linear_stack_that_the_export_converted_still_gives_its_picture(editor):
    editor.open(PAINTING)
    editor.call("convert", "linear")
    editor.decompose()
    editor.call("save", editor.mailbox / "linear.ora")
    assert np.abs(pictures.levels(underpaint.load(editor.mailbox / "linear.ora").render()) - PAINTING[1]).max() <= 1


def test_a_brush_paints_on_a_mask_and_the_stack_survives_saving(editor):
    editor.open(PAINTING)
    before = editor.canvas()
    editor.decompose()
    editor.call("activate", "[contour_opacity]")
    editor.focus()
    moves = [word for x in range(480, 640, 10) for word in ("mousemove", x, 430, "sleep", 0.02)]
    editor.machine.xdotool("mousemove", 470, 430, "sleep", 0.3, "mousedown", 1, *moves, "mouseup", 1, "sleep", 0.5)
    editor.settle()
    assert difference(editor, before) > 10
    before = editor.canvas()
    layers, native = editor.call("tree"), editor.mailbox / {"gimp": "own.xcf", "krita": "own.kra"}[editor.name]
    editor.call("save", native)
    editor.settle()
    editor.call("close_all")
    editor.call("open_file", native)
    assert editor.call("tree") == layers
    assert difference(editor, before) < EXACT

    editor.call("save", editor.mailbox / "painted.ora")
    document = underpaint.load(editor.mailbox / "painted.ora")
    painted = document.masks["contour_opacity"] < 0.25
    assert 0.002 < painted.mean() < 0.3
    assert np.array_equal(pictures.levels(document.with_masks(contour_opacity=0.5).render()), PAINTING[1])


def test_all_visible_layers_are_a_source(editor):
    """Last, because both editors remember the check box."""
    editor.open(("Sketch", pictures.with_alpha(pictures.photo()), {"x": "40"}), PAPER)
    layers_before, before = editor.call("tree"), editor.canvas()
    editor.open_dialog()
    editor.keys(*(["Tab", "space"] if editor.name == "gimp" else ["space"]))
    editor.keys("alt+o")
    wait_until(lambda: not editor.dialog(), "the dialog to finish")
    layers = editor.call("tree")
    assert [(each["name"], each["visible"]) for each in layers] == [
        ("Underpaint: Visible [underpaint]", True),
        ("Sketch", False),
        ("Paper", False),
    ]
    assert difference(editor, before) < 1
    editor.undo()
    wait_until(lambda: editor.call("tree") == layers_before, "undo to restore the layers", 10)
