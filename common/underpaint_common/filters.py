"""The filter stages and their masks, in the order in which they apply."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Mask:
    name: str
    label: str
    neutral: float  # the value at which the mask leaves the picture alone
    help: str
    is_drawing: bool = False  # its slider then deepens what is drawn, and leaves neutral places alone


@dataclass(frozen=True)
class Filter:
    name: str
    label: str
    masks: tuple[Mask, ...]
    optional: bool = False  # a stack gets its layers only once they are used


FILTERS = (
    Filter(
        "smoothing",
        "Smoothing",
        (
            Mask("smoothing_radius", "Melt borders", 0.0, "White melts the borders between shapes."),
            Mask("smoothing_range", "Melt strong borders", 0.5, "White melts strong borders too."),
        ),
    ),
    Filter(
        "outlines",
        "Outlines",
        (Mask("contour_amount", "Outline shapes", 0.0, "White outlines the shapes."),),
    ),
    Filter(
        "relief",
        "Relief",
        (
            Mask("relief_height", "Paint height", 0.5, "White piles up paint; black digs into it.", is_drawing=True),
            Mask("relief_scale", "Bristle marks", 0.0, "White adds bristle marks along the flow."),
            Mask("relief_specular", "Gloss", 0.0, "White makes the relief glossy."),
            Mask("relief_opacity", "Relief strength", 0.5, "White doubles all relief; black flattens it."),
        ),
    ),
    Filter(
        "contrast",
        "Contrast",
        (Mask("contrast", "Local contrast", 0.5, "White adds local contrast and saturation."),),
    ),
    Filter(
        "watercolor",
        "Watercolor",
        (
            Mask("wet_in_wet", "Wet in wet", 0.0, "White bleeds colors into each other."),
            Mask("wobble", "Wobble", 0.0, "White makes edges waver."),
        ),
        optional=True,
    ),
    # The second half of the contour stage. It comes last, so that no other filter tints the lines.
    Filter(
        "ink",
        "Ink",
        (
            Mask("contour_ink", "Draw ink", 0.0, "White draws ink; black erases it.", is_drawing=True),
            Mask("contour_opacity", "Line darkness", 0.5, "White darkens existing lines; black lifts them."),
        ),
    ),
)

MASKS = {mask.name: mask for stage in FILTERS for mask in stage.masks}


def filters_for(roles: Collection[str]) -> list[Filter]:
    """The stages of a stack that has these controls."""
    return [stage for stage in FILTERS if not stage.optional or any(mask.name in roles for mask in stage.masks)]
