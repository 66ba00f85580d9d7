"""The GIMP procedure from a script, with no display, starting the server by itself."""

import json

import numpy as np
import pytest
import pyvips
from PIL import Image

import pictures
from editors.driver import gimp_batch, install_plugins
from editors.machine import Machine

pytestmark = [pytest.mark.editor, pytest.mark.timeout(900)]

SCRIPT = """
import json
opened = Gimp.file_load(Gimp.RunMode.NONINTERACTIVE, Gio.File.new_for_path(str(Path.home() / "in.png")))
said = [script({"segments": -5}), len(tree()), script({"segments": 300, "lines": False}), len(tree())]
save(str(Path.home() / "out.png"))
(Path.home() / "said.json").write_text(json.dumps(said))
"""


@pytest.mark.usefixtures("machine")
def test_a_script_decomposes_a_wide_gamut_picture(tmp_path):
    machine = Machine(tmp_path)
    install_plugins(machine)
    wide = pyvips.Image.new_from_array(pictures.photo(), interpretation="srgb")
    wide.write_to_file(tmp_path / "in.png", profile="p3")
    ran = machine.run("gimp-console", "-i", "--quit", *gimp_batch(machine, f"exec({SCRIPT!r})"))
    machine.stop_server()
    assert ran.returncode == 0, ran.stderr
    refusal, *rest = json.loads((tmp_path / "said.json").read_text())
    assert "segments must be a whole number" in refusal
    assert rest == [1, "Underpaint: Background [underpaint]", 2]
    assert np.array_equal(Image.open(tmp_path / "out.png").convert("RGB"), pictures.photo())
