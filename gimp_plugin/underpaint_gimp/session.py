"""One call of a procedure, with a dialog or from a script."""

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
from underpaint_gimp.canvas import GimpSource
from underpaint_gimp.libraries import Gegl, Gimp


def run_operation(
    operation: Operation, image: Any, drawables: list[Any], values: Mapping[str, Value], interactive: bool
) -> Mapping[str, Value] | None:
    """The values that it ran with, or None if the artist canceled."""
    open_source = partial(GimpSource, image, drawables)
    with closing(Client(Installation.of_plugin())) as client:
        if interactive:
            from underpaint_gimp.widgets import ask_and_run

            return ask_and_run(client, operation, open_source, values)
        Gegl.init(None)
        Gimp.progress_init(operation.label)
        run_to_end(dialog.run(client, operation, open_source, values), lambda step: Gimp.progress_update(step.share))
        Gimp.progress_end()
        return values
