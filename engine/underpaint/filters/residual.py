"""How much of the residual shows.

It fades with the lines that it lies under. Elsewhere it fades with the relief, and where shapes are melted.
"""

from torch import Tensor

from underpaint.filters import smoothing
from underpaint.filters.guides import Masks, strength
from underpaint.imaging.color import mix
from underpaint.imaging.morphology import dilate


def visibility(masks: Masks, scale: int) -> Tensor:
    """Exactly 1 for masks as a fit leaves them."""
    near_ink = (dilate(masks["contour_ink"], reach(scale)) * 3).clamp(max=1)
    relief, lines = (strength(masks[name]).clamp(max=1) for name in ("relief_opacity", "contour_opacity"))
    return mix(relief * (1 - smoothing.beyond_fit(masks)), lines, near_ink)


def reach(scale: int) -> int:
    """The width of the soft edge, halo and compression noise that go with a line."""
    return 2 + scale // 2
