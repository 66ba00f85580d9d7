"""A decomposed picture, as the Python API presents it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from underpaint import looks
from underpaint.controls import CONTROLS
from underpaint.encoding import Pixels, convert, to_tensor
from underpaint.files import images, openraster
from underpaint.files.images import ImageLike, Picture
from underpaint.imaging.color import luma, mix
from underpaint.layers import Layers
from underpaint.progress import Callback, Progress
from underpaint.tools.edit import Edit
from underpaint.tools.given import PaintLike, SelectionLike, is_picture, run_given
from underpaint.tools.segments import label
from underpaint.tools.textured import tracked
from underpaint_common.errors import UnderpaintError
from underpaint_common.filters import MASKS
from underpaint_common.geometry import Box
from underpaint_common.stack import ABSTRACTION, INK_COLOR, PROTECT
from underpaint_common.tools import ADJUST, NETWORK, REPREDICT, TOOLS

Floats = NDArray[np.float32]
_FLOAT, _CPU = np.dtype(np.float32), torch.device("cpu")


@dataclass(frozen=True, eq=False, repr=False)
class Document:
    """Immutable: the methods that change something return a new document that shares the unchanged layers."""

    layers: Layers
    name: str = "Picture"
    profile: bytes | None = None

    @property
    def abstraction(self) -> Floats:
        """H × W × 3: the flat shapes, before any smoothing."""
        return _floats(self.layers.pixels[ABSTRACTION])

    @property
    def ink_color(self) -> Floats:
        """H × W × 3: the color that ink has, or would have, at each pixel."""
        return _floats(self.layers.pixels[INK_COLOR])

    @property
    def masks(self) -> Mapping[str, Floats]:
        """H × W arrays by name. Each look-up gives a copy; `with_masks` applies a changed one."""
        return _Masks(self.layers)

    @property
    def protect(self) -> Floats:
        """H × W: 1 shields a place from re-prediction."""
        return self.layers.encoding.decode(self.layers.pixels[PROTECT], _CPU)[0].numpy()

    @property
    def segments(self) -> NDArray[np.int32]:
        """H × W: the number of each pixel's segment, from 1."""
        return label(self.layers.pixels[ABSTRACTION], self.layers.settings.scale).astype(np.int32)

    def with_masks(self, **masks: ImageLike | float) -> Document:
        """Each mask is an array, a picture file or one number. Values are clipped and kept in 8 bits."""
        for name in masks:
            if name not in MASKS:
                raise UnderpaintError(f"There is no mask {name!r}; the masks are {', '.join(MASKS)}.")
        return self._with(masks)

    def with_abstraction(self, abstraction: ImageLike) -> Document:
        """The texture stays, until `repredict` renews it where the colors have changed."""
        return replace(self, layers=tracked(self.layers))._with({ABSTRACTION: abstraction})

    def with_protect(self, protect: ImageLike | float) -> Document:
        return self._with({PROTECT: protect})

    def with_ink_color(self, ink_color: ImageLike) -> Document:
        return self._with({INK_COLOR: ink_color})

    def adjust(self, selection: SelectionLike | None = None, **sliders: Any) -> Document:
        """Each slider is a mask's name with -1 to 1, or `light` with degrees to turn it by."""
        return self.edit(ADJUST.name, selection=selection, **sliders)

    def with_look(
        self, look: str | os.PathLike[str], selection: SelectionLike | None = None, **sliders: Any
    ) -> Document:
        """Adjust by a look, given its name or its file. `sliders` replace its values."""
        return self.adjust(selection, **(looks.load(look, looks.default_folder()) | sliders))

    def fill(self, selection: SelectionLike, paint: PaintLike, **options: Any) -> Document:
        """Fill the selected segments with a color or a picture, or blend toward it by `amount`."""
        return self.edit("fill", selection=selection, paint=paint, **options)

    def recolor(self, selection: SelectionLike, paint: PaintLike, **options: Any) -> Document:
        """Recolor the whole object that the selection lies on, by `tolerance`, or `everywhere`."""
        return self.edit("recolor", selection=selection, paint=paint, **options)

    def match_colors(self, selection: SelectionLike, reference: SelectionLike, **options: Any) -> Document:
        """Give the selected segments the colors of the reference's, by `amount`."""
        return self.edit("match_colors", selection=selection, reference=reference, **options)

    def copy_from(self, reference: SelectionLike, selection: SelectionLike, **options: Any) -> Document:
        """Copy the reference's shapes and masks to the selected segments."""
        return self.edit("copy", selection=selection, reference=reference, **options)

    def resegment(self, selection: SelectionLike, source: ImageLike | None = None, **options: Any) -> Document:
        """Cut the selected segments to `size` times their size, and fit them to `source` or to how they look."""
        return self.edit("resegment", selection=selection, source=source, **options)

    def repredict(
        self, selection: SelectionLike | None = None, *, example: ImageLike | Document | None = None, **options: Any
    ) -> Document:
        """Renew the texture of what was recolored, or of the selection. See `underpaint.repredict`."""
        given = example.layers if isinstance(example, Document) else example
        return self.edit(REPREDICT.name, selection=selection, example=given, **options)

    def with_style(
        self, style: ImageLike | Document, selection: SelectionLike | None = None, **options: Any
    ) -> Document:
        """Texture the whole picture, or the selection, in a learned style (a name or a file) or like a picture."""
        chosen: dict[str, Any] = {"method": NETWORK, "example": style}
        if isinstance(style, str | os.PathLike) and not is_picture(style) and Path(style).suffix.lower() != ".ora":
            chosen = {"method": os.fspath(style)}
        selection = self.layers.bounds if selection is None else selection
        return self.repredict(selection, **{"replace": True, **chosen, **options})

    def edit(self, tool: str, **arguments: Any) -> Document:
        """Run a tool by its name. `arguments` are its inputs, its options and `progress`."""
        edit = run_given(tool, self.layers, arguments)
        if not isinstance(edit, Edit):
            raise UnderpaintError(f"The tool {tool} gives a picture and no document. Call extract instead.")
        return replace(self, layers=edit.applied_to(self.layers))

    def snap(self, selection: SelectionLike) -> Floats:
        """H × W: 1 on the segments that the selection touches, and 0 elsewhere."""
        return self.extract("snap", selection=selection)[..., 0]

    def extract(self, kind: str, **arguments: Any) -> Floats:
        """H × W × 3 or 4: "lines", "flats" (with `colors`), "height" or "normals"."""
        return _floats(self._extracted(kind, arguments).pixels)

    def export_extract(self, kind: str, path: str | os.PathLike[str], **arguments: Any) -> None:
        """Write an extract to a file: height and normals in 16 bits, the others in the source's depth."""
        images.write(self._extracted(kind, arguments), Path(path))

    def render(
        self,
        residual: bool = True,
        *,
        region: tuple[int, int, int, int] | None = None,
        progress: Callback | None = None,
    ) -> Floats:
        """H × W × 3, or × 4 if the source had alpha. `region` is x, y, width and height."""
        box = self.layers.bounds if region is None else Box(*region)
        if not self.layers.bounds.contains(box):
            raise UnderpaintError(f"The region {region} is empty or not inside the picture, {self._size}.")
        return convert(self.layers.render(box, residual, Progress(progress, "Rendering")), _FLOAT)

    def export(self, path: str | os.PathLike[str], *, progress: Callback | None = None) -> None:
        """Render to a PNG, TIFF, JPEG or WebP file, with the source's depth, alpha and color profile."""
        pixels = self.layers.render(self.layers.bounds, True, Progress(progress, "Rendering"))
        images.write(Picture(pixels, self.profile), Path(path))

    def save(self, path: str | os.PathLike[str], *, progress: Callback | None = None) -> None:
        """Write the layer stack as OpenRaster."""
        openraster.save(openraster.Stored(self.layers, self.name, self.profile), Path(path), Progress(progress))

    def __repr__(self) -> str:
        return f"<Document {self.name!r}, {self._size}>"

    @property
    def _size(self) -> str:
        return f"{self.layers.bounds.width} × {self.layers.bounds.height}"

    def _extracted(self, kind: str, arguments: Mapping[str, Any]) -> Picture:
        layers, profile = self.layers, self.profile
        if kind in TOOLS and TOOLS[kind].is_data:
            layers, profile = replace(layers, encoding=replace(layers.encoding, dtype=np.dtype(np.uint16))), None
        pixels = run_given(kind, layers, arguments)
        if isinstance(pixels, Edit):
            raise UnderpaintError(f"The tool {kind} gives a document and no picture. Call edit instead.")
        return Picture(pixels, profile if pixels.shape[2] > 1 else None)

    def _with(self, changed: Mapping[str, ImageLike | float]) -> Document:
        controls = {role: self._control(role, value) for role, value in changed.items()}
        return replace(self, layers=self.layers.with_pixels(controls))

    def _control(self, role: str, value: ImageLike | float) -> Pixels:
        bounds, encoding = self.layers.bounds, self.layers.encoding
        if isinstance(value, int | float | np.number):
            if not 0 <= value <= 1:
                raise UnderpaintError(f"The value for {role} must be from 0 to 1, not {value}.")
            return encoding.flat_control(float(value), bounds.height, bounds.width, CONTROLS[role].channels)
        if isinstance(value, np.ndarray) and value.dtype == bool:
            value = value.astype(np.float32)
        pixels = images.as_picture(value).pixels
        height, width = pixels.shape[:2]
        if (width, height) != (bounds.width, bounds.height):
            raise UnderpaintError(f"The new {role} is {width} × {height}; make it the picture's size, {self._size}.")
        # Colors come in the picture's own encoding; a mask's values mean the same in every document.
        is_mask = CONTROLS[role].channels == 1
        color = luma(to_tensor(pixels[..., :3], _CPU)) if is_mask else encoding.decode(pixels[..., :3], _CPU)
        if pixels.shape[2] == 4:
            color = mix(torch.tensor(CONTROLS[role].neutral), color, to_tensor(pixels[..., 3:], _CPU))
        return encoding.encode_control(color)


class _Masks(Mapping[str, Floats]):
    def __init__(self, layers: Layers) -> None:
        self._pixels = {name: layers.pixels[name] for name in MASKS}
        self._encoding = layers.encoding

    def __getitem__(self, name: str) -> Floats:
        return self._encoding.decode(self._pixels[name], _CPU)[0].numpy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._pixels)

    def __len__(self) -> int:
        return len(self._pixels)


def _floats(pixels: Pixels) -> Floats:
    return np.array(convert(pixels, _FLOAT), order="C")
