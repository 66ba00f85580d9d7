"""Reading a Krita document, and adding the stack to it.

Setting a blend mode or a color space is an undo step even on a detached layer. So such things are done
in a scratch document, and only the finished group is added to the artist's.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from krita import Krita

from underpaint_client.canvas import NO_LAYER, SOURCE_GONE, VISIBLE_NAME
from underpaint_common import stack
from underpaint_common.errors import EMPTY_LAYER, UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.limits import check_size
from underpaint_common.protocol import PixelFormat
from underpaint_krita.visibility import hide_while_present

_SAMPLES = {"U8": "uint8", "U16": "uint16", "F16": "float16", "F32": "float32"}
_LINEAR_PROFILE = re.compile(r"g10\b|linear|scrgb", re.IGNORECASE)  # scripts can see only a profile's name


class _Space(NamedTuple):
    model: str
    depth: str
    profile: str

    @classmethod
    def of(cls, owner: Any) -> _Space:
        return cls(owner.colorModel(), owner.colorDepth(), owner.colorProfile())

    @property
    def pixel_format(self) -> PixelFormat:
        if self.model not in ("RGBA", "GRAYA"):
            raise UnderpaintError(
                f"This image is in {self.model.removesuffix('A')}. "
                "Convert it to RGB with Image > Convert Image Color Space, then try again."
            )
        channels = "YA" if self.model == "GRAYA" else "BGRA" if self.depth.startswith("U") else "RGBA"
        return PixelFormat(channels, _SAMPLES[self.depth], bool(_LINEAR_PROFILE.search(self.profile)))


class KritaSource:
    def __init__(self, document: Any, node: Any, all_visible: bool) -> None:
        self.document = document
        self.layer = None if all_visible else _chosen_layer(node)
        self.check_present()
        self.space = _Space.of(document)
        self.pixel_format = self.space.pixel_format
        document.waitForDone()
        self.name = self.layer.name() if self.layer else VISIBLE_NAME
        self._pixels = self.layer or document.rootNode()
        bounds = self.layer.bounds() if self.layer else document.bounds()
        self.box = Box(bounds.x(), bounds.y(), bounds.width(), bounds.height())
        if not self.box.area:
            raise UnderpaintError(EMPTY_LAYER)
        check_size(self.box.width, self.box.height)
        self._selection = document.selection()
        self.has_selection = self._selection is not None
        self._scratch: Any = None
        if _Space.of(self._pixels) != self.space:
            self._pixels = self._converted()

    def read(self, box: Box) -> bytes:
        return bytes(self._pixels.projectionPixelData(*box))

    def read_selection(self, box: Box) -> bytes:
        return bytes(self._selection.pixelData(*box))

    def draft(self, plan: stack.Layer, boxes: Mapping[str, Box]) -> KritaDraft:
        return KritaDraft(self, plan)

    def close(self) -> None:
        if self._scratch:
            _discard(self._scratch)

    def check_present(self) -> None:
        if self.document not in Krita.instance().documents() or (
            self.layer and not self.document.nodeByUniqueID(self.layer.uniqueId())
        ):
            raise UnderpaintError(SOURCE_GONE)

    def _converted(self) -> Any:
        """A layer may have a color space of its own."""
        self._scratch = _scratch_document(_Space.of(self._pixels))
        copy = self._scratch.createNode("Source", "paintlayer")
        copy.setPixelData(self._pixels.projectionPixelData(*self.box), *self.box)
        self._scratch.rootNode().addChildNode(copy, None)
        copy.setColorSpace(*self.space)
        self._scratch.waitForDone()
        return copy


class KritaDraft:
    def __init__(self, source: KritaSource, plan: stack.Layer) -> None:
        self._source = source
        self._scratch = _scratch_document(source.space)
        self._nodes: dict[str, Any] = {}
        self._group = self._create(plan)
        if source.layer:
            self._group.setOpacity(source.layer.opacity())
            self._group.setBlendingMode(source.layer.blendingMode())
            self._group.setInheritAlpha(source.layer.inheritAlpha())
            if style := source.layer.layerStyleToAsl():
                self._group.setLayerStyleFromAsl(style)
        self._scratch.waitForDone()

    def write(self, role: str, box: Box, pixels: bytes) -> None:
        self._nodes[role].setPixelData(pixels, *box)

    def commit(self) -> None:
        self._source.check_present()
        document, layer = self._source.document, self._source.layer
        root = document.rootNode()
        replaced = [layer] if layer else [node for node in root.childNodes() if not _is_mask(node)]
        group = self._group.duplicate()
        (layer.parentNode() if layer else root).addChildNode(group, replaced[-1])
        hide_while_present(document, group, replaced)

    def close(self) -> None:
        _discard(self._scratch)

    def _create(self, planned: stack.Layer) -> Any:
        node = self._scratch.createNode(planned.name, "grouplayer" if planned.children else "paintlayer")
        self._nodes[planned.role] = node
        if planned.children:
            node.setChildNodes([self._create(child) for child in reversed(planned.children)])
        node.setVisible(planned.visible)
        node.setOpacity(round(planned.opacity * 255))
        node.setCollapsed(planned.role == stack.TEXTURE)
        if planned.blend == stack.LINEAR_LIGHT:
            node.setBlendingMode("linear light")
            node.setInheritAlpha(True)
        return node


def _chosen_layer(node: Any) -> Any:
    if node is not None and _is_mask(node):
        node = node.parentNode()
    if node is None or node.parentNode() is None or node.type() == "filterlayer":
        raise UnderpaintError(NO_LAYER)
    if node.type() == "grouplayer" and node.passThroughMode():
        raise UnderpaintError(
            "This group has no picture of its own. Turn off its pass-through, or use all visible layers."
        )
    return node


def _is_mask(node: Any) -> bool:
    return bool(node.type().endswith("mask"))


def _scratch_document(space: _Space) -> Any:
    """Layers may reach beyond their canvas, so it can be tiny, and costs nothing to redraw."""
    document = Krita.instance().createDocument(1, 1, "Underpaint", *space, 72.0)
    document.setBatchmode(True)
    return document


def _discard(scratch: Any) -> None:
    scratch.waitForDone()
    scratch.setModified(False)
    scratch.close()
