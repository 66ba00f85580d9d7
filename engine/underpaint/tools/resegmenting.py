"""Re-segment: the steps of a decomposition again, on the selected segments only. The lines stay."""

import math

from torch import Tensor

from underpaint.decomposition import missing_shade, usual_spacing
from underpaint.encoding import Pixels, to_tensor
from underpaint.fitting.color import fit_color
from underpaint.imaging.color import mix
from underpaint.ink.separation import beneath_known
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint.shapes.superpixels import superpixels
from underpaint.tools.edit import Edit, Inputs, as_weight, blend
from underpaint.tools.segments import Segments, touched
from underpaint.tools.workpiece import CPU, Workpiece, feathered
from underpaint_common.operations import DecomposeOptions
from underpaint_common.stack import ABSTRACTION, RESIDUAL_LINES, TEXTURED
from underpaint_common.tools import SELECTION, SOURCE, ResegmentOptions

_FINEST = 3.5  # pixels apart; smaller shapes would no longer count as segments
_SEAM = 2  # times the scale


def resegment(layers: Layers, inputs: Inputs, options: ResegmentOptions, progress: Progress) -> Edit:
    scale, encoding = layers.settings.scale, layers.encoding
    segments = touched(layers, inputs[SELECTION])
    piece = Workpiece(layers, segments.box.grown(3 * _SEAM * scale), progress.part(0.05, 0.2))
    segments = segments.within(piece.box)
    around = feathered(segments.mask, _SEAM * scale)
    wanted = _wanted(piece, inputs[SOURCE][piece.box.slices], around) if SOURCE in inputs else piece.picture
    ground = beneath_known(wanted, piece.control(RESIDUAL_LINES), scale).to(layers.device)

    count = max(1, round(piece.box.area / _new_spacing(segments, options.size, scale) ** 2))
    cut = superpixels(ground, count, DecomposeOptions.compactness, progress.part(0.25, 0.5))
    new = dict.fromkeys((ABSTRACTION, TEXTURED), (encoding.encode_control(cut), as_weight(segments.mask)))
    shapes = blend(piece.layers.pixels[ABSTRACTION], *new[ABSTRACTION])

    soft = as_weight(around)
    fitted = fit_color(encoding.decode(shapes, layers.device), ground, scale, progress.part(0.5, 0.6))
    masks = {name: encoding.encode_control(mask) for name, mask in fitted.items()}
    shade = missing_shade(piece.layers.with_pixels({ABSTRACTION: shapes, **masks}), ground, progress.part(0.6, 0.75))
    new |= {name: (mask, soft) for name, mask in masks.items()}
    new["relief_height"] = piece.height_for(
        mix(piece.shade(), shade.cpu(), around), around > 0, progress.part(0.75, 0.85)
    )
    return piece.edit(new, wanted, progress.part(0.85, 1))


def _wanted(piece: Workpiece, source: Pixels, share: Tensor) -> Tensor:
    """Where the source is transparent, it has nothing to say."""
    share = share * (to_tensor(source[..., 3:], CPU) > 0) if source.shape[2] == 4 else share
    return mix(piece.picture, piece.layers.encoding.decode(source[..., :3], CPU), share)


def _new_spacing(segments: Segments, size: float, scale: int) -> float:
    """Soft paint has no shapes to measure, and a filled area is one shape however much it covers."""
    now = math.sqrt(int(segments.mask.sum()) / segments.labels.max())
    if now < _FINEST or (size <= 1 and segments.labels.max() == 1):
        now = usual_spacing(scale)
    return max(_FINEST, now * size)
