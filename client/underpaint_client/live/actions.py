"""What the panel's buttons do to a stack."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass

from underpaint_client.live import rewriting
from underpaint_client.live.generated import Locked
from underpaint_client.live.host import Layer
from underpaint_client.live.layout import survey
from underpaint_client.live.remote import SELECTION_FORMAT, Outcome
from underpaint_client.live.sync import Sync
from underpaint_client.tasks import Steps
from underpaint_client.workflow import strips
from underpaint_common import stack
from underpaint_common.errors import UnderpaintError
from underpaint_common.geometry import Box
from underpaint_common.options import Value
from underpaint_common.tools import EDIT, EXAMPLE, LAYER, PAINT, REFERENCE, SELECTION, SOURCE, Tool


@dataclass(frozen=True)
class Reference:
    """A selection, as it was when the artist picked it."""

    box: Box
    pixels: bytes

    def read(self, box: Box) -> bytes:
        pixels, shared = bytearray(box.area), box.intersection(self.box)
        for y in range(shared.y, shared.bottom if shared.area else shared.y):
            start, own = ((y - each.y) * each.width + shared.x - each.x for each in (box, self.box))
            pixels[start : start + shared.width] = self.pixels[own : own + shared.width]
        return bytes(pixels)


@dataclass(frozen=True)
class Materials:
    """What the artist has chosen for tools to work with, beside the selection."""

    paint: Layer | None = None  # or else the foreground color
    reference: Reference | None = None
    example: Layer | None = None
    selected: bool = True  # whether the selection counts
    again: bool = False  # whether to repeat the last prediction, with its own inputs


def pick_reference(sync: Sync) -> Reference:
    box = (sync.image.selection_box() or Box(0, 0, 0, 0)).intersection(sync.layout.box)
    if not box.area:
        raise UnderpaintError("Select the part of the picture to take colors or shapes from first.")
    return Reference(box, sync.image.read_selection(box))


def send_inputs(sync: Sync, names: tuple[str, ...], materials: Materials) -> Steps[list[str]]:
    """Gives the names of those that there are."""
    image, remote, sent = sync.image, sync.feed.remote, []
    for name in names:
        if name == SELECTION and materials.selected and (box := image.selection_box()):
            yield from remote.send_input(name, SELECTION_FORMAT, image.read_selection, box)
        elif name == REFERENCE and (reference := materials.reference):
            yield from remote.send_input(name, SELECTION_FORMAT, reference.read, reference.box)
        elif layer := {PAINT: materials.paint, EXAMPLE: materials.example}.get(name):
            yield from remote.send_input(name, layer.pixel_format(), layer.read, layer.box())
        elif name == PAINT:
            yield from remote.patch(name, image.pixel_format(), {sync.layout.box: image.foreground()}, reset=True)
        elif name != SOURCE or not (yield from _send_source(sync)):
            continue
        sent.append(name)
    return sent


def try_tool(sync: Sync, tool: Tool, options: Mapping[str, Value], materials: Materials) -> Steps[Outcome]:
    inputs = yield from send_inputs(sync, () if materials.again else tool.needs + tool.takes, materials)
    return (yield from sync.feed.remote.run_tool(tool.name, options, inputs, materials.again))


def use_tool(sync: Sync, tool: Tool, options: Mapping[str, Value], materials: Materials) -> Steps[None]:
    image = sync.image
    yield from sync.catch_up([sync.layout.roles.get(image.active_layer(), "")])
    outcome = yield from try_tool(sync, tool, options, materials)
    # A stroke that came meanwhile, or was too faint to be seen yet, must not be written over.
    while (yield from sync.catch_up(outcome.roles)):
        outcome = yield from try_tool(sync, tool, options, materials)
    remote = sync.feed.remote
    if tool.gives == EDIT:
        rewriting.rewrite(image, sync.layout, remote, outcome)
    elif tool.gives == LAYER:
        layer = image.new_layer(tool.label, outcome.box)
        for strip in strips(outcome.box, layer.pixel_format()):
            layer.write(strip, remote.take(LAYER, strip, layer.pixel_format()))
        image.insert(layer, sync.group)
    else:
        rows = (remote.take(SELECTION, strip, SELECTION_FORMAT) for strip in strips(outcome.box, SELECTION_FORMAT))
        image.select(outcome.box, b"".join(rows))
    yield from sync.catch_up()


def paint_on(sync: Sync, role: str, new_layer: bool = False) -> Steps[None]:
    """Select a control's layer. A missing one comes back empty, and so neutral."""
    yield from sync.catch_up()
    if role in sync.layout.controls and not new_layer:
        sync.image.activate(rewriting.paintable(sync.layout.controls[role]))
        return
    with closing(rewriting.begin(sync.image, sync.layout)) as change:
        change.commit(rewriting.add_layer(change, sync.layout, role))
    yield from sync.catch_up()


def restore(sync: Sync) -> Steps[None]:
    yield from sync.catch_up()
    layout, plan = sync.layout, sync.layout.plan
    if missing := [each.role for each in plan[stack.CONTROLS].children if each.role not in layout.controls]:
        with closing(rewriting.begin(sync.image, layout)) as change:
            for role in missing:
                rewriting.add_layer(change, layout, role)
            change.commit()
    for position, role in enumerate((stack.RESULT, stack.TEXTURE)):
        if role not in layout.parts:
            sync.image.supply(sync.group, plan[role], layout.box, position)
    yield from sync.catch_up()


def update_texture(sync: Sync) -> Steps[None]:
    yield from sync.catch_up(sync.layout.controls)
    if stack.TEXTURE not in sync.layout.parts:
        sync.image.supply(sync.group, sync.layout.plan[stack.TEXTURE], sync.layout.box, 1)
        sync.scan()
    sync.want_texture()


def finish_drawing(sync: Sync) -> Steps[None]:
    """Leave the picture itself in Result, up to date."""
    sync.show(stack.RESULT)
    yield from sync.catch_up(sync.layout.controls)
    while sync.has_work:
        yield from sync.catch_up() if not sync.is_open or sync.feed.has_news else sync.draw()


def flatten(sync: Sync) -> Steps[None]:
    yield from finish_drawing(sync)
    if stack.RESULT not in sync.layout.parts:
        raise UnderpaintError("Result is missing. Restore it first.")
    if sync.group.is_locked():
        raise Locked(sync.group)
    sync.image.flatten(sync.group, f"{stack.source_name(sync.layout.name)}, flattened")


def _send_source(sync: Sync) -> Steps[bool]:
    """The layer that the stack was made from, if it is still there and still of that size."""
    layout = sync.layout
    placed = layout.parts[stack.UNSELECTED].box() if stack.UNSELECTED in layout.parts else layout.box
    for layer, name, is_stack in survey(sync.image.layers()):
        if name == stack.source_name(layout.name) and not is_stack and (box := layer.box())[2:] == placed[2:]:
            break
    else:
        return False
    shift = box.x - placed.x, box.y - placed.y
    yield from sync.feed.remote.send_input(SOURCE, layer.pixel_format(), lambda tile: layer.read(tile.moved(*shift)))
    return True
