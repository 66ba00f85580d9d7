"""Hiding a stack's source in step with undo and redo.

A script's change to visibility is no undo step in Krita. Left alone, undoing the stack would leave the
source hidden and the canvas blank. So the source is shown and hidden as its stack goes and returns.
"""

from dataclasses import dataclass
from typing import Any

from krita import Krita

from underpaint_krita.qt import QtCore

_WATCH_MILLISECONDS = 100


@dataclass
class _Replacement:
    document: Any
    stack_id: Any
    source_ids: list[Any]
    present: bool = False

    @property
    def outdated(self) -> bool:
        return (self.document.nodeByUniqueID(self.stack_id) is not None) != self.present

    def follow(self) -> None:
        if not self.outdated:
            return
        self.present = not self.present
        for source in filter(None, map(self.document.nodeByUniqueID, self.source_ids)):
            source.setVisible(not self.present)
        self.document.refreshProjection()


_replacements: list[_Replacement] = []
_timer = QtCore.QTimer()


def hide_while_present(document: Any, stack: Any, sources: list[Any]) -> None:
    document.waitForDone()
    replacement = _Replacement(document, stack.uniqueId(), [node.uniqueId() for node in sources if node.visible()])
    replacement.follow()
    _replacements.append(replacement)
    _timer.start(_WATCH_MILLISECONDS)


def _watch() -> None:
    documents = Krita.instance().documents()
    _replacements[:] = [each for each in _replacements if each.document in documents]
    if not _replacements:
        _timer.stop()
    for each in _replacements:
        if each.outdated and each.document.tryBarrierLock():  # a redraw would cut a stroke short
            each.document.unlock()
            each.follow()


_timer.timeout.connect(_watch)
