"""An open stack, and what the last tool gave for it. Tools never change the mirror: only the editor's patches do."""

from collections.abc import Mapping

import numpy as np

from underpaint import tools
from underpaint.controls import CONTROLS
from underpaint.encoding import Pixels, convert
from underpaint.layers import Layers
from underpaint.mirror import Mirror
from underpaint.progress import Progress
from underpaint.tools.edit import Edit, Inputs, extent
from underpaint_common.errors import UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.options import Value
from underpaint_common.protocol import BEFORE, TRIAL, ProtocolError
from underpaint_common.stack import ALPHA, RESULT
from underpaint_common.tools import REPREDICT, SELECTION, SOURCE, TOOLS


class Workbench:
    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror
        self.box, self.given = Box(0, 0, 0, 0), dict[str, Pixels]()
        self.edit: Edit | None = None
        self._trial: Layers | None = None
        self._predicted: tuple[Edit, Edit, Inputs] | None = None  # the last prediction, its undoing, and its inputs

    def input(self, name: str) -> Pixels:
        if name not in self.mirror.inputs:
            raise ProtocolError(f"No patch has sent the stack's {name!r}.")
        return self.mirror.inputs[name]

    def offer(self, edit: Edit) -> None:
        self.box, self.given, self.edit, self._trial = edit.box, dict(edit.pixels), edit, None

    def run(self, name: str, inputs: Inputs, options: Mapping[str, Value], progress: Progress) -> None:
        layers = self.mirror.layers
        outcome = tools.run(name, layers, inputs, options, progress)
        if not isinstance(outcome, Edit):
            gives = TOOLS[name].gives
            self.box = extent(outcome) if gives == SELECTION else layers.bounds
            self.given, self.edit = {gives: outcome[self.box.slices]}, None
            return
        self.offer(outcome)
        if name == REPREDICT.name and outcome.pixels:
            self._predicted = outcome, _part(layers, outcome.box, outcome.pixels), inputs

    def predict_again(self, options: Mapping[str, Value], progress: Progress) -> None:
        """In the same place, and from the masks as they were before the last prediction."""
        if not self._predicted or not any(map(self._holds, self._predicted[:2])):
            raise UnderpaintError("There is no prediction to try again, or it was painted over. Re-predict first.")
        _, undoing, inputs = self._predicted
        before = undoing.applied_to(self.mirror.layers)
        edit = tools.run(REPREDICT.name, before, inputs, options, progress)
        assert isinstance(edit, Edit)
        box, roles = undoing.box.union(edit.box), {**undoing.pixels, **edit.pixels}
        self.offer(combined := _part(edit.applied_to(before), box, roles))
        self._predicted = combined, _part(before, box, roles), inputs

    def viewed(self, view: str, box: Box) -> Pixels:
        mirror = self.mirror
        if view in CONTROLS:
            return mirror.layers.pixels[view][box.slices]
        if view == BEFORE:
            pixels = np.array(self.input(SOURCE if SOURCE in mirror.inputs else RESULT)[box.slices])
            pixels[..., 3:] = mirror.layers.pixels[ALPHA][box.slices]
            return pixels
        if view == TRIAL and self.edit:
            self._trial = self._trial or self.edit.applied_to(mirror.layers)
            return mirror.render_changed(self._trial, box)
        return mirror.render(box, Progress())

    def _holds(self, edit: Edit) -> bool:
        """In 8 bits, which is all that some layers keep."""
        levels, present = np.dtype(np.uint8), self.mirror.layers.cropped(edit.box).pixels
        return all((convert(present[role], levels) == convert(edit.pixels[role], levels)).all() for role in edit.pixels)


def _part(layers: Layers, box: Box, roles: Mapping[str, object]) -> Edit:
    return Edit(box, {role: layers.pixels[role][box.slices].copy() for role in roles}, layers.settings)
