"""One entry in Krita's Filter menu for each declared operation."""

from functools import partial
from typing import Any

from krita import Extension, Krita

from underpaint_common.operations import OPERATIONS, Operation


class Underpaint(Extension):
    def setup(self) -> None:
        """Krita requires this method. Nothing is needed before there is a window."""

    def createActions(self, window: Any) -> None:
        for operation in OPERATIONS.values():
            action = window.createAction(f"underpaint_{operation.name}", f"{operation.label}...", "filter")
            action.setToolTip(operation.help)
            action.triggered.connect(partial(_open, operation))


def register() -> None:
    Krita.instance().addExtension(Underpaint(Krita.instance()))


def _open(operation: Operation, checked: bool = False) -> None:
    from underpaint_krita.widgets import open_dialog  # not at start-up, which it would slow

    open_dialog(operation)
