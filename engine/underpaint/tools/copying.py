"""Copy Shapes: the reference's segments, stamped over the selected ones with all their controls."""

import numpy as np
import torch
from scipy import ndimage

from underpaint.encoding import Pixels, is_flat
from underpaint.filters.relief import linear_shade
from underpaint.fitting.height import fit_height
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint.tools.edit import Edit, Inputs, as_weight, blend, extent
from underpaint.tools.segments import Segments, touched
from underpaint.tools.workpiece import CPU, SPREAD, feathered
from underpaint_common.geometry import Box
from underpaint_common.options import Options
from underpaint_common.stack import ABSTRACTION, ALPHA
from underpaint_common.tools import REFERENCE, SELECTION

_SEAM = 2  # times the scale
_SPILL = 0.2
_HEIGHT = "relief_height"


def copy(layers: Layers, inputs: Inputs, options: Options, progress: Progress) -> Edit:
    """Shapes meet along the borders of segments, which the smoothing melts. All else is feathered."""
    settings, encoding, seam = layers.settings, layers.encoding, _SEAM * layers.settings.scale
    target, reference = (
        each.within(each.box.grown(3 * SPREAD * settings.scale).intersection(layers.bounds))
        for each in (touched(layers, inputs[SELECTION]), touched(layers, inputs[REFERENCE]))
    )
    stamps = _stamps(target, reference, inputs)
    usable = reference.mask if len(stamps) > 1 else torch.ones_like(reference.mask)
    hard = as_weight(target.mask), as_weight(usable)
    soft = as_weight(feathered(target.mask, seam)), as_weight(feathered(usable, seam))

    def both(role: str) -> list[Pixels]:
        return [layers.pixels[role][each.box.slices] for each in (target, reference)]

    def stamped(pair: list[Pixels], weights: tuple[Pixels, Pixels]) -> Pixels:
        (old, source), (inside, taken) = pair, weights
        new = old.copy()
        for here, there in stamps:
            new[here.slices] = blend(new[here.slices], source[there.slices], taken[there.slices])
        return blend(old, new, inside)

    roles = [role for role, pixels in layers.pixels.items() if role != ALPHA and not is_flat(pixels)]
    patches = {role: stamped(both(role), hard if role == ABSTRACTION else soft) for role in progress.each(roles)}
    if _HEIGHT in patches:
        # Where two heights meet, the step between them would be lit as a ridge.
        shades = [linear_shade(encoding.decode(each, CPU), settings)[0, ..., None].numpy() for each in both(_HEIGHT)]
        shade = torch.from_numpy(stamped(shades, soft)[None, ..., 0])
        height = fit_height(shade, settings, Progress(), start=encoding.decode(patches[_HEIGHT], CPU))
        around = as_weight(feathered(target.mask, SPREAD * settings.scale))
        patches[_HEIGHT] = blend(patches[_HEIGHT], encoding.encode_control(height), around)
    return Edit.of(layers, target.box, patches)


def _stamps(target: Segments, reference: Segments, inputs: Inputs) -> list[tuple[Box, Box]]:
    """Boxes in the target and in the reference, from the bottom up.

    On top lies the whole reference, middle on middle. Beneath it, copies shifted at random cover what is left.
    If that is only a fringe there are none, and the one stamp reaches a little beyond the reference.
    """
    uncovered, source = target.labels > 0, reference.labels > 0
    canvas, whole = target.box.relative_to(target.box), reference.box.relative_to(reference.box)
    stamps = []

    def stamp(part: Box, dx: int, dy: int) -> None:
        here = part.intersection(whole).moved(dx, dy).intersection(canvas)
        if here.area:
            stamps.append((here, here.moved(-dx, -dy)))
            uncovered[here.slices] &= ~source[stamps[-1][1].slices]

    to, start = extent(inputs[SELECTION]).relative_to(target.box), extent(inputs[REFERENCE]).relative_to(reference.box)
    stamp(whole, to.x - start.x + (to.width - start.width) // 2, to.y - start.y + (to.height - start.height) // 2)
    left = np.count_nonzero(uncovered)
    if left < _SPILL * np.count_nonzero(target.labels) and left == np.count_nonzero(uncovered[stamps[0][0].slices]):
        return stamps

    depth = ndimage.distance_transform_cdt(np.pad(source, 1))[1:-1, 1:-1]
    radius = int(depth.max()) // 2
    middles, random = np.argwhere(depth > radius), np.random.default_rng(0)
    for cell in canvas.tiles(2 * radius + 1, 2 * radius + 1):
        if uncovered[cell.slices].any():
            y, x = random.choice(middles).tolist()
            stamp(Box(x, y, 1, 1).grown(4 * radius + 8), cell.x + radius - x, cell.y + radius - y)
    return stamps[::-1]
