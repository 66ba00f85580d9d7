"""Re-predict Texture: the texture that goes with a place's new colors and shapes."""

from functools import partial

import numpy as np
from torch import Tensor

from underpaint.decomposition import decompose_pixels
from underpaint.encoding import Encoding, Pixels
from underpaint.layers import Layers
from underpaint.prediction.example import Example, Region
from underpaint.prediction.patches import from_patches
from underpaint.prediction.relighting import HEIGHT, Texture, blended_height
from underpaint.progress import Progress
from underpaint.tools.edit import Edit, Inputs, as_weight, blend, extent
from underpaint.tools.place import Place, find_place
from underpaint.tools.segments import firmly_selected
from underpaint.tools.textured import as_textured
from underpaint.tools.workpiece import RESIDUALS
from underpaint_common.errors import UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.operations import DecomposeOptions
from underpaint_common.stack import ABSTRACTION, INK_COLOR, RESIDUAL_LINES, TEXTURED
from underpaint_common.tools import EXAMPLE, PATCHES, REFERENCE, SELECTION, RepredictOptions

_INK = "contour_ink"
_LINES = (_INK, INK_COLOR, "contour_opacity")


def repredict(layers: Layers, inputs: Inputs, options: RepredictOptions, progress: Progress) -> Edit:
    place = find_place(layers, inputs.get(SELECTION), options.replace)
    box, encoding = place.box, layers.encoding
    texture = _texture(layers, inputs, place, options, progress.part(0.05, 0.6))
    height = blended_height(layers, box, texture, place.share, place.free, options.replace, progress.part(0.6, 0.95))

    controls: dict[str, Tensor] = {role: each for role, each in texture.controls.items() if role not in _LINES}
    if options.replace:
        ink = texture.controls.get(_INK, place.share * 0)
        controls |= {**texture.controls, _INK: ink, RESIDUAL_LINES: ink}
    weight = as_weight(place.share)
    new = {role: (encoding.encode_control(each), weight) for role, each in controls.items()}
    new |= {role: (encoding.flat_control(0, box.height, box.width, 3), weight) for role in RESIDUALS}
    new[HEIGHT] = encoding.encode_control(height), as_weight(place.free > 0)
    new[TEXTURED] = layers.pixels[ABSTRACTION][box.slices], as_weight(place.settled)
    return Edit.of(layers, box, {role: blend(layers.pixels[role][box.slices], *new[role]) for role in new})


def _texture(layers: Layers, inputs: Inputs, place: Place, options: RepredictOptions, progress: Progress) -> Texture:
    region = Region(place.box, place.share[0].numpy())
    example = partial(_example, layers, inputs, region, progress.part(0, 0.5 * (EXAMPLE in inputs)))
    middle = 0.5 * (EXAMPLE in inputs)
    if options.method == PATCHES:
        found = example()
        return from_patches(layers, region, found, options.replace, options.seed, progress.part(middle, 1))

    from underpaint.networks import predictor

    predict = predictor(options.method, lambda: (found := example()).layers.cropped(found.offered.box), layers.device)
    masks = predict(layers, place.box, options.seed, progress.part(middle, 1))
    return Texture({name: mask.cpu() for name, mask in masks.items()})


def _example(layers: Layers, inputs: Inputs, place: Region, progress: Progress) -> Example:
    if EXAMPLE in inputs:
        picture = inputs[EXAMPLE]
        other = _decomposed(
            picture[extent(picture[..., 3:]).slices] if picture.shape[2] == 4 else picture, layers, progress
        )
        return Example(other, _all_of(other.bounds))
    if REFERENCE in inputs and extent(inputs[REFERENCE]).area:
        return Example(as_textured(layers), Region(*firmly_selected(inputs[REFERENCE])))
    return Example(as_textured(layers), _all_of(layers.bounds), avoided=place)


def _decomposed(picture: Pixels, like: Layers, progress: Progress) -> Layers:
    if not picture.size:
        raise UnderpaintError("The example is empty. Choose a picture or a layer that has paint on it.")
    encoding = Encoding(picture.dtype, like.encoding.linear)
    return decompose_pixels(picture, encoding, DecomposeOptions(), like.device, progress)


def _all_of(box: Box) -> Region:
    return Region(box, np.broadcast_to(True, (box.height, box.width)))
