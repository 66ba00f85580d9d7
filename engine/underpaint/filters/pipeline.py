"""The declared stages, run in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from importlib import import_module

from torch import Tensor

from underpaint.filters import residual
from underpaint.filters.guides import Guides, Masks, Peak
from underpaint_common.filters import FILTERS


@dataclass(frozen=True)
class Stage:
    """The functions of a stage's module. Distances are in pixels, for a filter scale."""

    apply: Callable[[Tensor, Masks, Guides], Tensor]
    reach: Callable[[int, Peak], int]  # how far it looks into the guides and the masks
    spread: Callable[[int, Peak], int] = lambda scale, peak: 0  # how far it looks into the color before it
    mask_reach: Callable[[int], dict[str, int]] = lambda scale: {}  # for masks that act beyond their own pixel
    residual_kept: Callable[[Masks], Tensor | float] = lambda masks: 1.0

    @classmethod
    def of_module(cls, name: str) -> "Stage":
        module = vars(import_module(f"{__package__}.{name}"))
        return cls(**{each.name: module[each.name] for each in fields(cls) if each.name in module})


STAGES = {each.name: Stage.of_module(each.name) for each in FILTERS}


def trace(masks: Masks, guides: Guides, first: Tensor | None = None) -> Iterator[tuple[str, Tensor]]:
    """Each stage's name, and the picture after it. `first` is that of the first stage, if it is known."""
    color = guides.abstraction
    for index, (name, stage) in enumerate(STAGES.items()):
        color = stage.apply(color, masks, guides) if index or first is None else first
        yield name, color


def run(masks: Masks, guides: Guides, first: Tensor | None = None) -> Tensor:
    """The filtered picture, not yet clipped to 0 and 1, so that losses see what lies beyond."""
    *_, (_, color) = trace(masks, guides, first)
    return color


def residual_visibility(masks: Masks, found: Tensor, scale: int) -> Tensor:
    kept: Tensor | float = 1.0
    for stage in STAGES.values():
        kept = kept * stage.residual_kept(masks)
    return residual.visibility(masks, found, kept, scale)


def reach(scale: int, peak: Peak = lambda mask: 1.0) -> int:
    """How far away a change to any layer can alter the stages' output, before they spread it."""
    return max(residual.reach(scale), *(stage.reach(scale, peak) for stage in STAGES.values()))


def spread(scale: int, peak: Peak = lambda mask: 1.0) -> int:
    return sum(stage.spread(scale, peak) for stage in STAGES.values())


def mask_reach(scale: int, name: str) -> int:
    """`reach`, for a change to one mask."""
    reaches = residual.mask_reach(scale), *(stage.mask_reach(scale) for stage in STAGES.values())
    return max(each.get(name, 0) for each in reaches)
