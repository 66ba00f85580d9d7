"""Hiding a stack's source in step with undo and redo.

A script's change to visibility is no undo step in Krita. Left alone, undoing the stack would leave the
source hidden and the canvas blank. So the source is shown and hidden as its stack goes and returns.
"""

from dataclasses import dataclass
from typing import Any

from krita import Krita

from underpaint_krita import nodes
from underpaint_krita.qt import QtCore

_WATCH_MILLISECONDS = 100


@dataclass
class _Replacement:
    document: Any
    stack_ids: list[Any]  # the group, and any layer that it was flattened to
    source_ids: list[Any]
    present: bool = False

    @property
    def outdated(self) -> bool:
        return any(map(self.document.nodeByUniqueID, self.stack_ids)) != self.present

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
    replacement = _Replacement(document, [stack.uniqueId()], [each.uniqueId() for each in sources if each.visible()])
    replacement.follow()
    _replacements.append(replacement)
    _timer.start(_WATCH_MILLISECONDS)


def hand_over(stack_id: Any, successor: Any) -> None:
    for each in _replacements:
        if stack_id in each.stack_ids:
            each.stack_ids.append(successor.uniqueId())


def _watch() -> None:
    documents = Krita.instance().documents()
    _replacements[:] = [each for each in _replacements if each.document in documents]
    if not _replacements:
        _timer.stop()
    for each in _replacements:
        if each.outdated and nodes.is_idle(each.document):
            each.follow()


_timer.timeout.connect(_watch)
