"""Blending a new texture into a stack. Brightness is blended, and the height is solved from it.

Heights themselves do not blend: a step between two of them would be lit as a ridge.
"""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from underpaint.filters import contrast, pipeline, relief
from underpaint.fitting.color import unlit
from underpaint.fitting.height import fit_height
from underpaint.imaging.color import luma, mix
from underpaint.layers import Layers
from underpaint.prediction.example import CPU
from underpaint.prediction.grain import grain_of
from underpaint.progress import Progress
from underpaint_common.geometry import Box
from underpaint_common.stack import ABSTRACTION

HEIGHT = "relief_height"

_COLOR_MASKS = ("smoothing_radius", "smoothing_range", "contrast")


class Texture(NamedTuple):
    """For one box, on the CPU. Its fine brightness is either a height among the controls, or `grain`."""

    controls: Mapping[str, Tensor]
    grain: Tensor | None = None


def blended_height(
    layers: Layers, box: Box, texture: Texture, share: Tensor, free: Tensor, anew: bool, progress: Progress
) -> Tensor:
    """The height that shows `share` of the texture, once its other masks are blended in by that share.

    It changes only where `free` lets it. Unless `anew` is set, the drawing stays and only the grain gives way.
    """
    settings, scale = layers.settings, layers.settings.scale
    old = {name: layers.encoding.decode(layers.pixels[name][box.slices], CPU) for name in (*_COLOR_MASKS, HEIGHT)}
    new = {name: texture.controls.get(name, mask) for name, mask in old.items()}
    blended = {name: mix(old[name], new[name], share) for name in _COLOR_MASKS}
    present, flat, *lit = _tones(layers, box, [old, blended, *[new] * (texture.grain is None)], progress.part(0, 0.5))

    if texture.grain is None:
        base = lit[0] - (grain := grain_of(lit[0], scale))
    else:
        # Borders between shapes that are no stronger than the grain would show as segments.
        grain = texture.grain
        base = flat - grain_of(flat, scale, like=grain) if anew else flat
    old_grain = grain_of(present, scale)
    drawing = mix(present - old_grain, base, share) if anew else present - old_grain
    # Two unrelated grains add up by their squares.
    wanted = drawing + (old_grain * (1 - share) + grain * share) / torch.hypot(share, 1 - share)

    shade = relief.linear_shade_for((wanted - flat) / contrast.gain(blended))
    shade = torch.where(share > 0, shade, relief.linear_shade(old[HEIGHT], settings))
    start = mix(old[HEIGHT], texture.controls.get(HEIGHT, torch.tensor(0.5)), share) if anew else old[HEIGHT]
    shade, start, free = (each.to(layers.device) for each in (shade, start, free))
    return fit_height(shade, settings, progress.part(0.6, 1), start, free).cpu()


def _tones(layers: Layers, box: Box, choices: list[dict[str, Tensor]], progress: Progress) -> Tensor:
    """The shapes' brightness under each choice of masks, [N, 1, H, W]. All other masks are at rest."""
    shapes = {ABSTRACTION: layers.pixels[ABSTRACTION][box.slices]}
    bare = Layers.completed(shapes, layers.encoding, layers.settings, layers.device)
    tones = torch.empty(len(choices), 1, box.height, box.width)
    for window in bare.windows(bare.bounds, progress):
        for tone, choice in zip(tones, choices, strict=True):
            masks = window.masks | {
                name: mask[:, *window.outer.slices].to(layers.device) for name, mask in choice.items()
            }
            render = pipeline.run if HEIGHT in choice else unlit
            tone[:, *window.box.slices] = window.inner(luma(render(masks, window.guides)))
    return tones
