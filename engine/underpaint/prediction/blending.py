"""Blending a new texture into a stack. Brightness is blended, and the height is solved from it.

Heights themselves do not blend: a step between two of them would be lit as a ridge.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from underpaint.encoding import to_tensor
from underpaint.filters import contrast, pipeline, relief
from underpaint.fitting.color import unlit
from underpaint.fitting.height import fit_height
from underpaint.imaging.blur import gaussian, gaussian_reach
from underpaint.imaging.color import luma, mix
from underpaint.imaging.morphology import dilate
from underpaint.layers import Layers, Window
from underpaint.prediction.example import CPU
from underpaint.prediction.grain import (
    fine_grain_of,
    grain_of,
    no_stronger,
    shared_shapes,
    standing_out,
    usual_deviation,
)
from underpaint.progress import Progress
from underpaint_common.geometry import Box
from underpaint_common.stack import ABSTRACTION, INK_COLOR, RESIDUAL_ADD, RESIDUAL_LINES, RESIDUAL_SUBTRACT, TEXTURED

HEIGHT, INK = "relief_height", "contour_ink"

_FITTED = ("smoothing_radius", "smoothing_range", "contrast", HEIGHT)
_LINES = (INK, INK_COLOR, "contour_opacity")
_LEAST_NEW = (0.65, 0.3)  # the shares of new fine grain and of new strokes, where the old strokes are the drawing
_BEYOND_HEIGHT = 0.03  # a residual that stays brighter or darker than this is no grain
_GIVE = 2.5  # times the scale: how softly the height gives around the place, so that no ridge is lit there


class Texture(NamedTuple):
    """For one box, on the CPU. Its fine brightness is either a height among the controls, or `grain`."""

    controls: Mapping[str, Tensor]
    grain: Tensor | None = None
    belongs: Tensor | float = 1.0  # 0 where the example has no such color, and so no better strokes than the old


class Blended(NamedTuple):
    controls: dict[str, tuple[Tensor, Tensor]]  # each with its weight
    renewed: Tensor  # the share of the old texture that is gone


def rim(scale: int) -> int:
    """The room that blending needs around a share."""
    return gaussian_reach(_GIVE * scale) + relief.shade_reach(scale)


class Blender:
    """One box of a stack. `share` is how much of a new texture shows; where `allowed` is 0, nothing changes."""

    def __init__(self, layers: Layers, box: Box, share: Tensor, allowed: Tensor) -> None:
        self._layers, self._scale = layers.cropped(box), layers.settings.scale
        self._share, self._allowed = share, allowed
        self._old = {name: self._control(name) for name in _FITTED}
        shapes = {ABSTRACTION: self._layers.pixels[ABSTRACTION]}
        self._bare = Layers.completed(shapes, layers.encoding, layers.settings, layers.device)
        self._last: Window | None = None

    def replaced(self, texture: Texture, progress: Progress) -> Blended:
        """Nothing stays of the old texture, or of the lines."""
        share, scale = self._share, self._scale
        ink = texture.controls.get(INK, torch.zeros_like(share))
        controls = {role: (each, share) for role, each in {**texture.controls, INK: ink, RESIDUAL_LINES: ink}.items()}
        present, flat = self._tone(self._old, progress.part(0, 0.2)), self._flat(controls, progress.part(0.2, 0.4))
        grain, drawing = self._grain(texture, progress.part(0.4, 0.5))
        if drawing is None:
            # Borders between shapes that are no stronger than the grain would show as segments.
            drawing = flat - grain_of(flat, usual_deviation(grain, scale), scale)
        old_grain = present - gaussian(present, 2 * scale)
        wanted = mix(present - old_grain, drawing, share) + _mixed(old_grain, grain, share)
        start = mix(self._old[HEIGHT], texture.controls.get(HEIGHT, torch.tensor(0.5)), share)
        return self._lit(controls, wanted - flat, share, start, progress.part(0.6, 1))

    def regrained(self, texture: Texture, sparing: bool, progress: Progress) -> Blended:
        """Lines, edges and flecks stay as they are. With `sparing`, so do most strokes that still draw the shapes."""
        scale = self._scale
        present = self._tone(self._old, progress.part(0, 0.2))
        deviation = usual_deviation(present, scale)
        old, old_fine = (split(present, deviation, scale) for split in (grain_of, fine_grain_of))
        share = self._share * (1 - self._drawn(standing_out(present - old, deviation, scale)))
        same = shared_shapes(luma(self._control(ABSTRACTION)), luma(self._control(TEXTURED)), scale)
        boldness = (1 - same) * texture.belongs if sparing else torch.tensor(1.0)
        fine_share, stroke_share = (share * (least + (1 - least) * boldness) for least in _LEAST_NEW)

        new, _ = self._grain(texture, progress.part(0.3, 0.4))
        new = mix(no_stronger(new, deviation, scale), new, boldness)
        new_strokes = gaussian(new, scale)
        grain = _mixed(old_fine, new - new_strokes, fine_share) + _mixed(old - old_fine, new_strokes, stroke_share)
        controls = {role: (each, stroke_share) for role, each in texture.controls.items() if role not in _LINES}
        flat = self._flat(controls, progress.part(0.4, 0.6))
        return self._lit(controls, present - old + grain - flat, share, self._old[HEIGHT], progress.part(0.6, 1))

    def _drawn(self, edges: Tensor) -> Tensor:
        """1 on and beside the edges, the lines, and what was too bright or too dark for the height to hold."""
        added, subtracted = (to_tensor(self._layers.pixels[role], CPU) for role in (RESIDUAL_ADD, RESIDUAL_SUBTRACT))
        beyond = gaussian(luma(added - subtracted), self._scale).abs_().div_(_BEYOND_HEIGHT).sub_(1)
        drawn = torch.maximum(torch.maximum(edges, beyond), dilate(self._control(INK) * 3, 1)).clamp_(max=1)
        return torch.maximum(drawn, gaussian(drawn, self._scale) * 2).clamp_(max=1)

    def _grain(self, texture: Texture, progress: Progress) -> tuple[Tensor, Tensor | None]:
        """With the tone beneath it, if the texture has its own."""
        if texture.grain is not None:
            return texture.grain, None
        tone = self._tone({name: texture.controls.get(name, old) for name, old in self._old.items()}, progress)
        grain = grain_of(tone, usual_deviation(tone, self._scale), self._scale)
        return grain, tone - grain

    def _lit(
        self,
        controls: dict[str, tuple[Tensor, Tensor]],
        light: Tensor,
        share: Tensor,
        start: Tensor,
        progress: Progress,
    ) -> Blended:
        """With the height that adds so much light to the flat paint."""
        settings, device = self._layers.settings, self._layers.device
        shade = relief.linear_shade_for(light / contrast.gain(self._color_masks(controls)))
        shade = torch.where(share > 0, shade, relief.linear_shade(self._old[HEIGHT], settings))
        free = gaussian((self._share > 0).float(), _GIVE * self._scale).mul_(2).clamp_(max=1) * self._allowed
        height = fit_height(shade.to(device), settings, progress, start.to(device), free.to(device))
        return Blended(controls | {HEIGHT: (height.cpu(), free > 0)}, share)

    def _color_masks(self, controls: dict[str, tuple[Tensor, Tensor]]) -> dict[str, Tensor]:
        masks = {name: old for name, old in self._old.items() if name != HEIGHT}
        return {name: mix(old, *controls[name]) if name in controls else old for name, old in masks.items()}

    def _flat(self, controls: dict[str, tuple[Tensor, Tensor]], progress: Progress) -> Tensor:
        return self._tone(self._color_masks(controls), progress)

    def _tone(self, chosen: dict[str, Tensor], progress: Progress) -> Tensor:
        """The shapes' brightness under these masks. All others are at rest."""
        tone, render = torch.empty_like(self._share), pipeline.run if HEIGHT in chosen else unlit
        for window in self._bare.windows(self._bare.bounds, progress):
            # A place that fits into one tile computes its guides only once.
            window = self._last = self._last if self._last and self._last.box == window.box else window
            masks = {name: mask[:, *window.outer.slices].to(self._bare.device) for name, mask in chosen.items()}
            tone[:, *window.box.slices] = window.inner(luma(render(window.masks | masks, window.guides)))
        return tone

    def _control(self, role: str) -> Tensor:
        return self._layers.encoding.decode(self._layers.pixels[role], CPU)


def _mixed(old: Tensor, new: Tensor, share: Tensor) -> Tensor:
    """Two unrelated grains add up by their squares."""
    return mix(old, new, share) / torch.hypot(share, 1 - share)
