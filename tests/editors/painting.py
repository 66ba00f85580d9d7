"""Steps and checks that the tests of live editing share."""

import numpy as np
from scipy import ndimage

import pictures
import underpaint
from servers import wait_until

PICTURE = pictures.lined()
EXACT = 1e-3
DARKNESS, RESULT = "[contour_opacity]", "[result]"


def line(y):
    """Points on the screen that lie on the picture in both editors."""
    return [(x, y) for x in range(380, 601, 20)]


def start(editor, *above, convert=None):
    """Through the menu, which also opens the panel."""
    editor.open(*above, ("Painting", PICTURE, {}))
    if convert:
        editor.call("convert", convert)
    editor.call("activate", "Painting")
    editor.call("set_color", 0, 0, 0)
    editor.decompose()
    editor.settle()


def paint(editor, y, control="Line darkness"):
    if control:
        editor.press(control)
    editor.focus()
    editor.stroke(*line(y))
    editor.settle()
    return editor.canvas()


def changed(before, after):
    return np.abs(after - before).max(2) > EXACT


def shows(editor, picture, within=EXACT):
    def is_shown():
        canvas = editor.canvas()
        return canvas.shape == picture.shape and np.abs(canvas - picture).max() < within

    wait_until(is_shown, "the canvas to show that picture", 20)
    editor.settle(0.5)
    assert is_shown()


def full_render(editor):
    """What the engine makes of the layers as they are, in the canvas's order of channels."""
    path = editor.mailbox / "exported.ora"
    editor.call("save", path)
    rendered = underpaint.load(path).render()[..., :3] * 255
    return rendered[..., ::-1] if editor.name == "krita" else rendered


def assert_rendered(editor):
    assert np.abs(editor.canvas()[..., :3] - full_render(editor)).max() < 1 + EXACT


def checked_stroke(editor, y, reach=0):
    """Result changes under the stroke, and nowhere else."""
    before, mask = editor.canvas(), editor.pixels(DARKNESS)
    after = paint(editor, y)
    stroke = changed(mask, editor.pixels(DARKNESS))
    assert np.abs(after - before)[stroke].max() > 60
    assert not changed(before, after)[~(ndimage.binary_dilation(stroke, iterations=reach) if reach else stroke)].any()
    return after


def names(editor, nodes=None):
    nodes = editor.call("tree") if nodes is None else nodes
    return [name for node in nodes for name in (node["name"], *names(editor, node["children"]))]


def says(editor, words):
    return wait_until(lambda: any(words in text for text in editor.panel("texts")), f"the panel to say {words!r}", 20)
