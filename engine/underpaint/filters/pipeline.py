"""The declared stages, run in order."""

from collections.abc import Iterator
from importlib import import_module
from typing import Protocol

from torch import Tensor

from underpaint.filters import residual
from underpaint.filters.guides import Guides, Masks, Peak
from underpaint_common.filters import FILTERS


class Stage(Protocol):
    def apply(self, color: Tensor, masks: Masks, guides: Guides) -> Tensor: ...

    def reach(self, scale: int, peak: Peak) -> int:
        """How many pixels away a change to any layer can alter this stage's output."""


STAGES: dict[str, Stage] = {each.name: import_module(f"{__package__}.{each.name}") for each in FILTERS}


def trace(masks: Masks, guides: Guides) -> Iterator[tuple[str, Tensor]]:
    """Each stage's name, and the picture after it."""
    color = guides.abstraction
    for name, stage in STAGES.items():
        color = stage.apply(color, masks, guides)
        yield name, color


def run(masks: Masks, guides: Guides) -> Tensor:
    """The filtered picture, not yet clipped to 0 and 1, so that losses see what lies beyond."""
    *_, (_, color) = trace(masks, guides)
    return color


def reach(scale: int, peak: Peak = lambda mask: 1.0) -> int:
    return max(residual.reach(scale), *(stage.reach(scale, peak) for stage in STAGES.values()))
