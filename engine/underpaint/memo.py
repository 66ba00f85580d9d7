"""Remembering the first stage's output. It is half the work of a render, and most edits leave it alone."""

from collections.abc import Callable
from copy import copy

import numpy as np
import torch
from torch import Tensor

from underpaint_common.filters import FILTERS
from underpaint_common.geometry import Box
from underpaint_common.stack import ABSTRACTION

DEPENDS_ON = {ABSTRACTION, *(mask.name for mask in FILTERS[0].masks)}


class Memo:
    def __init__(self, bounds: Box, device: torch.device) -> None:
        self._color = torch.zeros(3, bounds.height, bounds.width, device=device)
        self._known = np.zeros((bounds.height, bounds.width), bool)

    def cropped(self, box: Box) -> "Memo":
        """A view, for layers that were cropped alike."""
        view = copy(self)
        view._color, view._known = self._color[:, *box.slices], self._known[box.slices]
        return view

    def forget(self, box: Box) -> None:
        self._known[box.slices] = False

    def recall(self, needed: Box, outer: Box, compute: Callable[[], Tensor]) -> Tensor:
        """The color for `outer`, as `compute` gives it. Only its `needed` part is right."""
        if not self._known[needed.slices].all():
            self._color[:, *needed.slices] = compute()[:, *needed.relative_to(outer).slices]
            self._known[needed.slices] = True
        return self._color[:, *outer.slices]
