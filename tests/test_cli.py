import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import pictures
import underpaint
from servers import COMMAND
from underpaint_server import cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs in a folder that holds one.png, and gives the status and the lines of both streams."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(pictures.photo()).save("one.png")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["underpaint", *line.split()])
        status = 0
        try:
            cli.main()
        except SystemExit as end:
            status = end.code
        return status, *(stream.splitlines() for stream in capsys.readouterr())

    return run


def test_decompose_then_render_gives_the_picture_back(run):
    assert run("decompose one.png -o a.ora --segments 300 --sheet") == (0, ["a.ora", "a.sheet.png"], [])
    assert Image.open("a.sheet.png").width > 1000
    assert run("render a.ora -o out.png") == (0, ["out.png"], [])
    assert np.array_equal(Image.open("out.png"), pictures.photo())


def test_render_scales_and_replaces_masks(run, document):
    document.save("a.ora")
    Image.new("L", (200, 150), 200).save("mask.png")
    assert run("render a.ora -o out.png --scale relief_opacity=1.5 --mask contrast=mask.png --sheet s.jpg")[0] == 0
    expected = document.with_masks(relief_opacity=192 / 255, contrast=200 / 255).render()
    assert np.array_equal(Image.open("out.png"), pictures.levels(expected))


def test_in_a_batch_one_bad_file_does_not_stop_the_rest(run, tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    status, written, (complaint,) = run("decompose . -o stacks --no-lines")
    assert (status, written) == (1, ["stacks/one.ora"]) and "bad.png" in complaint
    assert not underpaint.load("stacks/one.ora").masks["contour_ink"].any()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("decompose missing.png -o new/out.ora", "missing.png"),
        ("decompose one.png -o out.ora --segments -4", "from 0 to 200000"),
        ("decompose one.png -o out.ora --segments many", "--segments"),
        ("decompose one.png -o out.png", ".ora file"),
        ("decompose one.png", "exists already"),
        ("decompose one.png one.png -o out.ora", "folder"),
        ("decompose --sheet one.png two.png", "may not be a sheet"),
        ("render one.ora -o one.png --mask contrast=one.png", "also an input"),
        ("decompose one.png -o out.ora --device abacus", "no device"),
        ("render one.png -o out.png", "not an OpenRaster"),
        ("render one.ora -o out.txt", ".png"),
        ("render one.ora -o nowhere/out.png", "Cannot write"),
        ("render one.ora -o out.png --scale gloss=2", "relief_specular"),
        ("render one.ora -o out.png --scale contrast=-1", "range"),
        ("render one.ora -o out.png --mask contrast=missing.png", "missing.png"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(run, document, tmp_path, line, cause):
    document.save("one.ora")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, written, (complaint,) = run(line)
    assert status and not written and cause in complaint
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_unexpected_failure_is_one_line_here_but_a_traceback_in_an_editor():
    def complaint(code):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr

    (line,) = complaint("from underpaint_server import cli; cli.underpaint = None; cli.main()").splitlines()
    assert "failed unexpectedly (TypeError" in line
    assert "Traceback" in complaint(
        "from underpaint_common.errors import *\ntry: 1/0\nexcept Exception as e: explain(e)"
    )


def test_help_does_not_load_torch():
    ran = subprocess.run(
        [COMMAND[0], "-X", "importtime", *COMMAND[1:], "decompose", "--help"], capture_output=True, text=True
    )
    assert "--line-sensitivity" in ran.stdout
    assert "click" in ran.stderr and "torch" not in ran.stderr
