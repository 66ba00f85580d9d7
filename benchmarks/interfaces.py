"""One decomposition through each interface: Python, the command line, the server and both real editors.

    python benchmarks/interfaces.py PICTURE [--megapixels 0.25 4]

The editors are set up as for the tests. Their time runs from OK to the closed dialog, with a warm server;
the stall is the longest that the editor took to answer a script meanwhile, polling included.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image
from scaling import resized, timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import underpaint
from editors.driver import install_plugins, running_editor
from editors.machine import Machine
from servers import COMMAND, running_server
from underpaint_client.client import Client
from underpaint_client.launcher import Installation
from underpaint_client.tasks import run_to_end
from underpaint_client.workflow import Workflow
from underpaint_common.operations import DECOMPOSE
from underpaint_installer.sample import ArrayCanvas


def through_server(client: Client, pixels: np.ndarray) -> None:
    canvas = ArrayCanvas(np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]))
    with closing(Workflow(client, DECOMPOSE, canvas)) as workflow:
        run_to_end(workflow.run({}))


def through_editor(editor, path: Path) -> str:
    editor.call("open_file", path)
    editor.open_dialog()
    time.sleep(5)  # for the preview
    start, stall = time.perf_counter(), 0.0
    editor.keys("Return")
    while True:
        layers, waited = timed(lambda: editor.call("top_level_count"))
        stall = max(stall, waited)
        if layers > 1 and not editor.dialog():
            break
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    editor.call("close_all")
    return f"{seconds:.1f} s (stall {stall:.1f} s)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", type=Path)
    parser.add_argument("--megapixels", nargs="+", type=float, default=[0.25, 4])
    given = parser.parse_args()

    def row(name, measure):
        cells = [measure(path) for path in paths]
        print("|", " | ".join([name, *(cell if isinstance(cell, str) else f"{cell:.1f} s" for cell in cells)]), "|")

    def seconds(work, *arguments, **options):
        return timed(lambda: work(*arguments, **options))[1]

    def command_line(path):
        command = [*COMMAND, "decompose", path, "-o", path.with_suffix(".ora")]
        return seconds(subprocess.run, command, check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as folder:
        pixels = {Path(folder, f"{size:g}.png"): resized(given.picture, size) for size in given.megapixels}
        paths = list(pixels)
        for path in paths:
            Image.fromarray(pixels[path]).save(path, compress_level=1)
        print("| |", " | ".join(f"{size:g} MP" for size in given.megapixels), "|\n|---" + "|---" * len(paths) + "|")
        underpaint.decompose(pixels[paths[0]])
        row("Python, `decompose`", lambda path: seconds(underpaint.decompose, pixels[path]))
        row("Command line, cold, with the `.ora` written", command_line)

        machine = Machine(Path(folder))
        install_plugins(machine)
        with running_server(machine.home), closing(Client(Installation(machine.home, COMMAND))) as client:
            through_server(client, pixels[paths[0]])
            row("Server, with every layer fetched", lambda path: seconds(through_server, client, pixels[path]))
            with machine.with_screen():
                for name in ("GIMP", "Krita"):
                    with running_editor(machine, name.lower()) as editor:
                        row(name, lambda path, editor=editor: through_editor(editor, path))


if __name__ == "__main__":
    main()
