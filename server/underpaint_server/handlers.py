"""The requests that need the engine. Importing this module loads torch, which takes seconds."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import torch

from underpaint import selection
from underpaint.decomposition import decompose_pixels
from underpaint.devices import release_memory
from underpaint.encoding import Encoding, Pixels, is_flat
from underpaint.files.images import as_color
from underpaint.preview import preview_decomposition
from underpaint.progress import Progress
from underpaint.texture import generated_layers
from underpaint_common import __version__, stack
from underpaint_common.geometry import Box
from underpaint_common.limits import check_size
from underpaint_common.operations import DECOMPOSE, OPERATIONS
from underpaint_common.protocol import PixelFormat, ProtocolError
from underpaint_server import wire
from underpaint_server.cache import Cache
from underpaint_server.jobs import Job, Reply

_MOST_ENTRIES, _MOST_BYTES = 8, 3 * 2**30  # for pictures, and again for stacks
_LARGEST_PREVIEW = 2048


@dataclass(frozen=True)
class _Picture:
    split: selection.Split
    encoding: Encoding


@dataclass(frozen=True)
class _Implementation:
    """Both take pixels, their encoding and the operation's options."""

    preview: Callable[..., dict[str, Pixels]]
    run: Callable[..., Any]


_IMPLEMENTATIONS = {DECOMPOSE.name: _Implementation(preview_decomposition, decompose_pixels)}


class Handlers:
    """Operations on a picture: one method for each request type."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._pictures: Cache[_Picture] = Cache(_MOST_ENTRIES, _MOST_BYTES)
        self._stacks: Cache[dict[str, tuple[Box, Pixels]]] = Cache(_MOST_ENTRIES, _MOST_BYTES)

    def status(self, job: Job) -> Reply:
        return Reply({"release": __version__, "device": str(self._device)})

    def upload(self, job: Job) -> Reply:
        width, height, count = (job.field(name, int) for name in ("width", "height", "pixel_frames"))
        check_size(width, height)
        pixel_format = job.pixel_format()
        pixels = as_color(wire.from_frames(job.frames[:count], pixel_format, width, height))
        selected = None
        if job.frames[count:]:
            selected = wire.from_frames(job.frames[count:], PixelFormat("Y", "uint8"), width, height)
        picture = _Picture(selection.split(pixels, selected), Encoding(pixels.dtype, pixel_format.linear))
        self._pictures.put(job.field("key", str), picture, pixels.nbytes * (1 if selected is None else 2))
        return Reply()

    def preview(self, job: Job) -> Reply:
        implementation, picture, options = self._operands(job)
        size = min(max(1, job.field("size", int)), _LARGEST_PREVIEW)
        progress = Progress(job.report, "Previewing")
        panels = implementation.preview(picture.split.inside, picture.encoding, options, size, self._device, progress)
        return wire.panels_reply(panels)

    def run(self, job: Job) -> Reply:
        implementation, picture, options = self._operands(job)
        name, split, progress = job.field("name", str), picture.split, Progress(job.report)
        try:
            layers = implementation.run(split.inside, picture.encoding, options, self._device, progress.part(0, 0.8))
            pixels = {**layers.in_use, **generated_layers(layers, progress.part(0.8, 1, "Drawing layers"))}
        finally:
            release_memory(self._device)
        placed = {role: (split.box, layer) for role, layer in pixels.items()}
        if split.outside is not None:
            placed[stack.UNSELECTED] = Box(0, 0, split.outside.shape[1], split.outside.shape[0]), split.outside
        size = sum(layer.nbytes for _, layer in placed.values() if not is_flat(layer))
        self._stacks.put(job.field("key", str), placed, size)
        plan = stack.plan(name, layers.settings, placed)
        return Reply({"plan": asdict(plan), "boxes": {role: box for role, (box, _) in placed.items()}})

    def read(self, job: Job) -> Reply:
        placed, role, wanted = self._stacks.get(job.field("key", str)), job.field("role", str), job.box()
        pixel_format = job.pixel_format()
        if role not in placed or not placed[role][0].contains(wanted):
            raise ProtocolError(f"The stack has no layer {role!r} that covers {list(wanted)}.")
        wire.check_fits(wanted, pixel_format)
        box, layer = placed[role]
        part = layer[:1, :1] if is_flat(layer) else layer[wanted.relative_to(box).slices]
        return Reply(frames=[wire.to_frame(part, pixel_format)])

    def release(self, job: Job) -> Reply:
        self._pictures.drop(job.field("key", str))
        self._stacks.drop(job.field("key", str))
        return Reply()

    def _operands(self, job: Job) -> tuple[_Implementation, _Picture, Any]:
        name = job.field("operation", str)
        if name not in OPERATIONS:
            raise ProtocolError(f"There is no operation {name!r}; there are: {', '.join(OPERATIONS)}.")
        options = OPERATIONS[name].options.parse(job.field("options", dict))
        return _IMPLEMENTATIONS[name], self._pictures.get(job.field("key", str)), options
