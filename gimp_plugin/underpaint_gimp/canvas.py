"""Reading a GIMP image, and adding the stack to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from underpaint_client.canvas import NO_LAYER, SOURCE_GONE, VISIBLE_NAME
from underpaint_common import stack
from underpaint_common.errors import UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.limits import check_size
from underpaint_common.protocol import PixelFormat
from underpaint_gimp.libraries import Babl, Gegl, Gimp

# GIMP's precision, then the sample type as the protocol and as babl spell it.
_SAMPLES = {"u8": ("uint8", "u8"), "u16": ("uint16", "u16"), "half": ("float16", "half")}
_WIDEST_SAMPLE = ("float32", "float")


class GimpSource:
    def __init__(self, image: Any, drawables: list[Any], all_visible: bool) -> None:
        if not image.is_valid():
            raise UnderpaintError(SOURCE_GONE)
        if image.get_base_type() == Gimp.ImageBaseType.INDEXED:
            raise UnderpaintError("This image is indexed. Convert it with Image > Mode > RGB, then try again.")
        if image.get_floating_sel():
            raise UnderpaintError("A pasted selection is still floating. Anchor it or make it a layer, then try again.")
        self.image = image
        self._scratch: Any = None
        self.layer = None if all_visible else _chosen_layer(drawables)
        self.name = self.layer.get_name() if self.layer else VISIBLE_NAME
        self.has_selection = not Gimp.Selection.is_empty(image)
        self.box = _box_of(self.layer) if self.layer else Box(0, 0, image.get_width(), image.get_height())
        plain = self.layer and not self.layer.get_mask() and not self.layer.get_filters()
        self._pixels: Any = self.layer if plain else self._as_shown()
        self.pixel_format, self.babl_format = _native_format(image, self._pixels)

    def read(self, box: Box) -> bytes:
        if not self._pixels.is_valid():
            raise UnderpaintError(SOURCE_GONE)
        return _read(self._pixels, box.relative_to(self.box), self.babl_format)

    def read_selection(self, box: Box) -> bytes:
        return _read(self.image.get_selection(), box, "Y u8")

    def draft(self, plan: stack.Layer, boxes: Mapping[str, Box]) -> GimpDraft:
        return GimpDraft(self, plan, boxes)

    def close(self) -> None:
        if self._scratch:
            self._scratch.delete()

    def _as_shown(self) -> Any:
        """A layer with masks and effects applied. It is made in a scratch image, which leaves no undo step."""
        image = self.image
        if self.layer:  # effects may reach beyond the layer
            self.box = self.box.union(Box(0, 0, image.get_width(), image.get_height()))
        check_size(self.box.width, self.box.height)  # before the slow copy
        scratch = Gimp.Image.new_with_precision(*self.box[2:], image.get_base_type(), image.get_precision())
        self._scratch = scratch
        scratch.undo_disable()
        if profile := image.get_color_profile():
            scratch.set_color_profile(profile)
        if self.layer:
            copy = Gimp.Layer.new_from_drawable(self.layer, scratch)
            scratch.insert_layer(copy, None, 0)
            copy.set_lock_position(False)
            copy.set_offsets(*_box_of(self.layer).relative_to(self.box)[:2])
            copy.set_visible(True)
            copy.set_opacity(100)
            copy.set_mode(Gimp.LayerMode.NORMAL)
        shown = Gimp.Layer.new_from_visible(scratch if self.layer else image, scratch, VISIBLE_NAME)
        scratch.insert_layer(shown, None, 0)
        return shown


class GimpDraft:
    """The layers are filled while detached, so the image is untouched until `commit`."""

    def __init__(self, source: GimpSource, plan: stack.Layer, boxes: Mapping[str, Box]) -> None:
        self._source, self._plan, self._boxes = source, plan, boxes
        self._detached: dict[str, Any] = {}

    def write(self, role: str, box: Box, pixels: bytes) -> None:
        if not self._source.image.is_valid():
            raise UnderpaintError(SOURCE_GONE)
        if role not in self._detached:
            gray = self._source.pixel_format.channels == "YA"
            kind = Gimp.ImageType.GRAYA_IMAGE if gray else Gimp.ImageType.RGBA_IMAGE
            size = self._boxes[role][2:]
            self._detached[role] = Gimp.Layer.new(self._source.image, role, *size, kind, 100, Gimp.LayerMode.NORMAL)
        buffer = self._detached[role].get_buffer()
        buffer.set(Gegl.Rectangle.new(*box.relative_to(self._boxes[role])), self._source.babl_format, pixels)
        buffer.flush()

    def commit(self) -> None:
        image, layer = self._source.image, self._source.layer
        if not image.is_valid() or (layer and not _is_in_image(layer, image)):
            raise UnderpaintError(SOURCE_GONE)
        replaced = [layer] if layer else image.get_layers()
        image.undo_group_start()
        try:
            place = (layer.get_parent(), image.get_item_position(layer)) if layer else (None, 0)
            group = self._insert(self._plan, *place)
            if layer:
                _copy_blending(layer, group)
            for each in replaced:
                _hide(each)
            image.set_selected_layers([group])
        finally:
            image.undo_group_end()
        Gimp.displays_flush()

    def close(self) -> None:
        for layer in self._detached.values():
            if layer.is_valid():
                layer.delete()

    def _insert(self, planned: stack.Layer, parent: Any, position: int) -> Any:
        image = self._source.image
        if planned.children:
            layer = Gimp.GroupLayer.new(image, planned.name)
            layer.set_mode(Gimp.LayerMode.NORMAL)
        else:
            layer = self._detached.pop(planned.role)
            layer.set_name(planned.name)
            layer.set_offsets(*self._boxes[planned.role][:2])
        layer.set_visible(planned.visible)
        layer.set_opacity(planned.opacity * 100)
        if planned.blend == stack.LINEAR_LIGHT:
            spaces = Gimp.LayerColorSpace
            layer.set_mode(Gimp.LayerMode.LINEAR_LIGHT)
            layer.set_blend_space(spaces.RGB_LINEAR if self._source.pixel_format.linear else spaces.RGB_NON_LINEAR)
        image.insert_layer(layer, parent, position)
        for index, child in enumerate(planned.children):
            self._insert(child, layer, index)
        if planned.role == stack.TEXTURE:
            layer.set_expanded(False)
        return layer


def _chosen_layer(drawables: list[Any]) -> Any:
    if len(drawables) > 1:
        raise UnderpaintError("Several layers are selected. Select one, group them, or use all visible layers.")
    if drawables and not drawables[0].is_valid():
        raise UnderpaintError(SOURCE_GONE)
    if drawables and drawables[0].is_layer_mask():
        return Gimp.Layer.from_mask(drawables[0])
    if not drawables or not drawables[0].is_layer():
        raise UnderpaintError(NO_LAYER)
    return drawables[0]


def _native_format(image: Any, drawable: Any) -> tuple[PixelFormat, str]:
    """The image's own values, with alpha. A plain babl name would convert them to sRGB."""
    depth, _, curve = image.get_precision().value_nick.partition("-")
    sample, babl_sample = _SAMPLES.get(depth, _WIDEST_SAMPLE)
    channels = "YA" if image.get_base_type() == Gimp.ImageBaseType.GRAY else "RGBA"
    mark = {"linear": "", "non-linear": "'", "perceptual": "~"}[curve]
    model = "".join(letter + mark for letter in channels[:-1]) + "A"
    babl_format = Babl.format_with_space(f"{model} {babl_sample}", Babl.format_get_space(drawable.get_format()))
    linear = curve == "linear" or (curve == "non-linear" and image.get_effective_color_profile().is_linear())
    return PixelFormat(channels, sample, linear), Babl.get_name(babl_format)


def _box_of(layer: Any) -> Box:
    _, x, y = layer.get_offsets()
    return Box(x, y, layer.get_width(), layer.get_height())


def _read(drawable: Any, box: Box, babl_format: str) -> bytes:
    return bytes(drawable.get_buffer().get(Gegl.Rectangle.new(*box), 1.0, babl_format, Gegl.AbyssPolicy.NONE))


def _is_in_image(layer: Any, parent: Any) -> bool:
    """A deleted layer stays valid for as long as undo can bring it back."""
    children = parent.get_layers() if isinstance(parent, Gimp.Image) else parent.get_children()
    return any(child == layer or (child.is_group() and _is_in_image(layer, child)) for child in children)


def _copy_blending(source: Any, group: Any) -> None:
    group.set_opacity(source.get_opacity())
    if source.get_mode() != Gimp.LayerMode.PASS_THROUGH:
        group.set_mode(source.get_mode())
        group.set_blend_space(source.get_blend_space())
        group.set_composite_space(source.get_composite_space())
        group.set_composite_mode(source.get_composite_mode())


def _hide(layer: Any) -> None:
    locked = layer.get_lock_visibility()
    layer.set_lock_visibility(False)
    layer.set_visible(False)
    layer.set_lock_visibility(locked)
