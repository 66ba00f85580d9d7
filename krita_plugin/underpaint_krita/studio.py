"""Live editing, which goes on whether or not a docker shows it."""

from functools import cache
from typing import Any

from underpaint_client.client import Client
from underpaint_client.launcher import Installation
from underpaint_client.live.studio import Studio
from underpaint_client.panel import StackPanel
from underpaint_krita.image import KritaEditor
from underpaint_krita.qt import QtCore
from underpaint_krita.toolkit import build

_panels: dict[Any, StackPanel] = {}  # by docker; each window has one
_timer = QtCore.QTimer(singleShot=True)


@cache
def shared_client() -> Client:
    return Client(Installation.of_plugin())


def fill(docker: Any) -> None:
    panel = _panels[docker] = StackPanel(_studio())
    content = build(panel.root)
    content.layout().setContentsMargins(4, 4, 4, 4)
    docker.setWidget(content)
    docker.destroyed.connect(lambda: _panels.pop(docker))
    _timer.start(0)


@cache
def _studio() -> Studio:
    return Studio(shared_client(), KritaEditor())


def _tick() -> None:
    pause = 250
    try:
        pause = _studio().tick()
        for docker, panel in _panels.items():
            if docker.isVisible():
                panel.update()
    finally:
        _timer.start(pause)


_timer.timeout.connect(_tick)
