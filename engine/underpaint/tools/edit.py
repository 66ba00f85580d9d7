"""What tools take and give."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from underpaint.encoding import Pixels, convert
from underpaint.layers import Layers
from underpaint_common.geometry import Box
from underpaint_common.stack import Settings

Inputs = Mapping[str, Pixels]
"""By name, each of the stack's size and perhaps flat. Selections are [H, W, 1] in 8 bits; pictures are
[H, W, 3 or 4], in any depth and in the stack's own light."""


@dataclass(frozen=True)
class Edit:
    """New pixels for one box of some controls, by role."""

    box: Box
    pixels: Mapping[str, Pixels]
    settings: Settings

    def applied_to(self, layers: Layers) -> Layers:
        changed = dict(self.pixels)
        if self.box != layers.bounds:
            for role, patch in self.pixels.items():
                depth = np.result_type(layers.pixels[role], patch)
                changed[role] = np.array(convert(layers.pixels[role], depth), order="C")
                changed[role][self.box.slices] = convert(patch, depth)
        return replace(layers.with_pixels(changed), settings=self.settings)
