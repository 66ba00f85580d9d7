"""Making a stack add up again after its layers were cropped, scaled, turned or converted."""

import numpy as np
import torch

from underpaint.encoding import Pixels, convert, to_pixels, to_tensor
from underpaint.layers import Layers
from underpaint.progress import Progress
from underpaint_common.stack import ALPHA, RESIDUAL_ADD, RESIDUAL_SUBTRACT

_LEAST_VISIBILITY = 0.25  # where the artist has faded the residual further, it cannot take anything up


@torch.no_grad()
def rebased(layers: Layers, result: Pixels, progress: Progress) -> dict[str, Pixels]:
    """The controls to replace so that the layers render to `result`, [H, W, 3 or 4]."""
    dtype = layers.encoding.dtype
    added, subtracted = (np.empty((*result.shape[:2], 3), dtype) for _ in range(2))
    for window in layers.windows(layers.bounds, progress):
        wanted, visibility = to_tensor(result[window.box.slices], layers.device), window.visibility()
        usable = (visibility >= _LEAST_VISIBILITY) & (wanted[3:] > 0).all(0)
        residual = torch.where(usable, (wanted[:3] - window.filtered()) / visibility, window.stored_residual())
        added[window.box.slices] = to_pixels(residual.clamp(min=0), dtype)
        subtracted[window.box.slices] = to_pixels(residual.neg().clamp_(min=0), dtype)
    alpha = {ALPHA: convert(result[..., 3:], dtype)} if result.shape[2] == 4 else {}
    return {RESIDUAL_ADD: added, RESIDUAL_SUBTRACT: subtracted, **alpha}
