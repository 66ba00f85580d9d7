"""One call of a procedure, with a dialog or from a script."""

import json
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import Any

from underpaint_client import dialog
from underpaint_client.client import Client
from underpaint_client.launcher import Installation
from underpaint_client.tasks import run_to_end
from underpaint_common.operations import Operation
from underpaint_common.options import Value
from underpaint_gimp import parasites
from underpaint_gimp.canvas import GimpSource
from underpaint_gimp.libraries import Gegl, Gimp


def run_operation(
    operation: Operation, image: Any, drawables: list[Any], values: Mapping[str, Value], mode: Any
) -> bool:
    """False if the artist canceled."""
    open_source = partial(GimpSource, image, drawables)
    # GIMP would store the last values only once the panel, which follows the dialog, is closed.
    memory = f"underpaint-{operation.name}-values"
    if mode != Gimp.RunMode.NONINTERACTIVE:
        last = json.loads(parasites.read(Gimp, memory) or "{}")
        values = {name: last.get(name, value) for name, value in values.items()}
    with closing(Client(Installation.of_plugin())) as client:
        if mode == Gimp.RunMode.INTERACTIVE:
            from underpaint_gimp.widgets import ask_and_run

            if chosen := ask_and_run(client, operation, open_source, values):
                parasites.write(Gimp, memory, json.dumps(chosen))
            return chosen is not None
        Gegl.init(None)
        Gimp.progress_init(operation.label)
        run_to_end(dialog.run(client, operation, open_source, values), lambda step: Gimp.progress_update(step.share))
        Gimp.progress_end()
        return True
