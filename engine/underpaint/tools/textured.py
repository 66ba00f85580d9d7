"""The abstraction that the masks were made for. Where the present one differs, the artist has recolored."""

from dataclasses import replace

from underpaint.layers import Layers
from underpaint.tools.edit import Edit
from underpaint_common.stack import ABSTRACTION, TEXTURED

_GLANCE = 64  # pixels apart: nearly every picture shows at once that it is not all white


def tracked(layers: Layers) -> Layers:
    """A stack that lacks the layer counts as not recolored. Any other comes back as it is."""
    glance = layers.with_pixels({TEXTURED: layers.pixels[TEXTURED][::_GLANCE, ::_GLANCE]})
    is_missing = glance.is_neutral(TEXTURED) and layers.is_neutral(TEXTURED)
    return layers.with_pixels({TEXTURED: layers.pixels[ABSTRACTION]}) if is_missing else layers


def with_whole_layer(edit: Edit, layers: Layers) -> Edit:
    """An edit of layers that `tracked` has completed, for the stack that still lacks the layer."""
    after = edit.applied_to(layers)
    return replace(edit, box=layers.bounds, pixels={role: after.pixels[role] for role in (*edit.pixels, TEXTURED)})


def as_textured(layers: Layers) -> Layers:
    """As they were before the recoloring."""
    return layers.with_pixels({ABSTRACTION: layers.pixels[TEXTURED]})
