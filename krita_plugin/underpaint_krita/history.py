"""Changing the controls as one undo step.

A script's write is no undo step in Krita, and corrupts the undo of strokes on that layer. Adding a layer and
removing one are a step each. So a changed copy of Controls takes the original's place with no step at all, and the
step is a stand-in: the blend mode of a layer outside the document. As undo and redo flip that, the groups are swapped.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from krita import Krita

from underpaint_krita import nodes
from underpaint_krita.qt import QtCore

_WATCH_MILLISECONDS = 30
_DONE = "multiply"


@dataclass
class _Step:
    document: Any
    marker: Any
    before: Any
    after: Any
    is_done: bool = False

    @property
    def is_outdated(self) -> bool:
        return (self.marker.blendingMode() == _DONE) != self.is_done

    def follow(self) -> None:
        old, new = (self.after, self.before) if self.is_done else (self.before, self.after)
        self.is_done = not self.is_done
        if old.parentNode():
            nodes.replace(self.document, old, new)
            _refresh_groups(self.document, new)


_steps: list[_Step] = []
_timer = QtCore.QTimer()


def replace_undoably(document: Any, before: Any, after: Any) -> None:
    _steps[:] = [step for step in _steps if step.is_done or step.document != document]  # a new step ends redo
    step = _Step(document, document.createNode("Underpaint", "paintlayer"), before, after)
    step.marker.setBlendingMode(_DONE)
    step.follow()
    _steps.append(step)
    _timer.start(_WATCH_MILLISECONDS)


def _watch() -> None:
    documents = Krita.instance().documents()
    _steps[:] = [step for step in _steps if step.document in documents]
    if not _steps:
        _timer.stop()
    # The artist may have jumped several steps at once.
    outdated = [step for step in _steps if step.is_outdated]
    for step in [each for each in reversed(outdated) if each.is_done] + [each for each in outdated if not each.is_done]:
        if not nodes.is_idle(step.document):
            return
        step.follow()


def _refresh_groups(document: Any, controls: Any) -> None:
    """A control that is a group has no composite until Krita redraws."""
    if any(each.childNodes() for each in controls.childNodes()):
        document.refreshProjection()


_timer.timeout.connect(_watch)
