"""The panel that both editors show: its layout, and what its widgets do."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from underpaint_client.live import actions
from underpaint_client.live.host import Layer
from underpaint_client.live.session import THUMBNAIL_SIZE, Command, Session
from underpaint_client.live.sliders import DETAIL_HEIGHT, DETAIL_WIDTH
from underpaint_client.live.studio import Studio
from underpaint_client.live.sync import Sync
from underpaint_client.tasks import Steps
from underpaint_client.widgets import (
    Button,
    Choice,
    Entry,
    Field,
    Group,
    Label,
    Options,
    Picture,
    Progress,
    Tabs,
    Toggle,
    row,
)
from underpaint_common import stack
from underpaint_common.filters import MASKS
from underpaint_common.options import Value
from underpaint_common.protocol import BEFORE
from underpaint_common.tools import ADJUST, EXTRACTS, SEGMENT_TOOLS, Tool

_LISTED = {
    stack.ABSTRACTION: "Paint colors here; the texture stays.",
    stack.INK_COLOR: "The color of the lines.",
    **{name: mask.help for name, mask in MASKS.items()},
    stack.RESIDUAL_ADD: "What the filters miss. Erase both residuals to clean a place.",
    stack.RESIDUAL_SUBTRACT: "What the filters overdo. Erase both residuals to clean a place.",
}
_NO_STACK = "No open picture has a stack. Decompose Style makes one."
_SLOW_SECONDS = 0.3  # quicker work shows no progress, so that nothing flickers during a stroke


class StackPanel:
    """The plug-in builds `root`, and calls `refresh` after each tick of the studio."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._idle_at = 0.0
        self._paint_layer: Hashable = None
        self._stacks = Choice(Options(), self._choose_stack, help="The stack to work on.").growing()
        self._before = Toggle(False, partial(self._show, BEFORE), "Before", "Show the picture as it was.")
        self._tabs = Tabs(
            {
                "Paint": self._paint_page(),
                "Adjust": self._adjust_page(),
                "Segments": self._segments_page(),
                "Output": self._output_page(),
            }
        )
        self._message, self._server, self._progress = Label(""), Label(""), Progress((0.0, "")).growing()
        self._stop = Button(False, self._on_session(Session.cancel), "Stop", "Stop the tool that is running.")
        self.root = Group(
            row(self._stacks, self._before), self._tabs, self._message, row(self._progress, self._stop), self._server
        )

    def refresh(self) -> None:
        studio, session = self._studio, self._studio.current
        offered = studio.offered
        self._stacks.set(Options(tuple(each.title for each in offered), offered.index(session) if session else -1))
        self._server.set(studio.server)
        self._tabs.set(session is not None)
        self._before.set(session is not None and session.shown == BEFORE)
        self._stop.set(session is not None and session.is_commanded)
        self._progress.set(self._progress_of(session))
        self._message.set(self._message_of(session) if session else _NO_STACK)
        if session:
            self._refresh_pages(session)

    def _paint_page(self) -> Group:
        self._rows = {
            role: (
                Picture(THUMBNAIL_SIZE * 3 // 2, THUMBNAIL_SIZE),
                Toggle(False, self._on_command(partial(actions.paint_on, role=role)), label, help).growing(),
                Toggle(False, partial(self._show, role), "Show", f"Show {label} on the canvas."),
                Button(
                    True,
                    self._on_command(partial(actions.paint_on, role=role, new_layer=True)),
                    "+",
                    f"Add an empty layer over {label}. Erasing that brings this back.",
                ),
            )
            for role, help in _LISTED.items()
            for label in [stack.CONTROL_LABELS[role]]
        }
        return Group(*(row(*widgets) for widgets in self._rows.values()))

    def _adjust_page(self) -> Group:
        self._detail = Picture(DETAIL_WIDTH, DETAIL_HEIGHT)
        self._looks = Choice(Options(), self._choose_look, help="Set the sliders to a look.").growing()
        self._sliders = {each.name: Field(each, partial(self._slide, each.name)) for each in ADJUST.options.declared()}
        self._apply = Button(False, self._on_session(self._apply_sliders), "Apply", "Write this into the masks.")
        self._reset = Button(False, self._on_session(lambda each: each.sliders.move({})), "Reset", "Undo the sliders.")
        name = Entry("", text="Name of a new look").growing()
        self._save = Button(
            False,
            self._on_session(lambda each: self._studio.save_look(name.value, each.sliders.values)),
            "Save Look",
            "Keep the sliders' values under this name.",
        )
        return Group(
            self._detail, row(self._looks, self._reset, self._apply), *self._sliders.values(), row(name, self._save)
        )

    def _segments_page(self) -> Group:
        self._paint = Choice(Options(), self._choose_paint, help="What Fill and Recolor Object paint with.")
        self._reference = Label("")
        pick = Button(
            True,
            self._on_session(lambda session: session.command(partial(_pick_reference, session))),
            "Use Selection as Reference",
            "Remember the selection, for Match Colors and Copy Shapes to take from.",
        )
        return Group(self._paint, *map(self._tool, SEGMENT_TOOLS), pick, self._reference)

    def _output_page(self) -> Group:
        return Group(
            Label("Extract as a new layer:"),
            *map(self._tool, EXTRACTS),
            Label("The stack:"),
            Button(True, self._on_command(actions.update_texture), "Update Texture", "Draw the Texture group again."),
            Button(True, self._on_command(actions.restore), "Restore Missing Layers", "Masks come back neutral."),
            Button(True, self._on_session(self._flatten), "Flatten", "Replace the stack with one plain layer."),
        )

    def _tool(self, tool: Tool) -> Group:
        fields = {each.name: Field(each) for each in tool.options.declared()}

        def use(session: Session) -> None:
            options = {name: field.value for name, field in fields.items()}
            paint = next((layer for _, layer in self._layers(session) if layer.id == self._paint_layer), None)
            session.command(
                lambda sync: actions.use_tool(sync, tool, options, actions.Materials(paint, session.reference))
            )

        return Group(Button(True, self._on_session(use), tool.label, tool.help), *fields.values())

    def _refresh_pages(self, session: Session) -> None:
        present = session.sync.layout.controls if session.sync.is_open else _LISTED
        for role, (picture, name, show, _) in self._rows.items():
            picture.set(session.thumbnails.get(role) if role in present else None)
            name.set(role == session.active_role)
            show.set(role == session.shown)
        values, looks = session.sliders.values, self._studio.looks
        self._detail.set(session.sliders.detail)
        for name, field in self._sliders.items():
            field.set(values.get(name, field.option.default))
        chosen = next((index for index, look in enumerate(looks.values(), 1) if look == values), 0)
        self._looks.set(Options(("Looks…", *looks), chosen))
        for button in (self._apply, self._reset, self._save):
            button.set(bool(values) and not session.is_commanded)
        layers = self._layers(session)
        chosen = next((index for index, (_, layer) in enumerate(layers, 1) if layer.id == self._paint_layer), 0)
        self._paint.set(
            Options(("Paint with the foreground color", *(f"Paint with {name}" for name, _ in layers)), chosen)
        )
        box = session.reference and session.reference.box
        self._reference.set(f"Reference: {box.width} × {box.height} at {box.x}, {box.y}" if box else "")

    def _message_of(self, session: Session) -> str:
        if session.sync.is_open and stack.RESULT not in session.sync.layout.parts:
            return "Result is missing. Output > Restore Missing Layers brings it back."
        return session.trouble or session.notice or self._studio.notice

    def _progress_of(self, session: Session | None) -> tuple[float, str]:
        if session is None or not session.has_work:
            self._idle_at = time.monotonic()
        if session is None or time.monotonic() < self._idle_at + _SLOW_SECONDS:
            return 0.0, ""
        if session.step and session.step.label:
            return session.step.share, session.step.label
        return 0.0, "Drawing" if session.sync.pieces_to_draw > 4 else ""

    def _layers(self, session: Session) -> list[tuple[str, Layer]]:
        return self._studio.other_layers.get(session.sync.image.id, [])

    def _on_session(self, act: Callable[[Session], object]) -> Callable[[Any], None]:
        def handle(value: Any) -> None:
            self._studio.notice = ""
            if session := self._studio.current:
                act(session)

        return handle

    def _on_command(self, command: Command) -> Callable[[Any], None]:
        return self._on_session(lambda session: session.command(command))

    def _choose_stack(self, options: Options) -> None:
        for session in self._studio.offered[options.chosen :][:1]:
            session.used_at = time.monotonic()

    def _choose_look(self, options: Options) -> None:
        if session := self._studio.current:
            session.sliders.move(self._studio.looks.get(options.items[options.chosen], {}))

    def _choose_paint(self, options: Options) -> None:
        if session := self._studio.current:
            layers = self._layers(session)
            self._paint_layer = layers[options.chosen - 1][1].id if 0 < options.chosen <= len(layers) else None

    def _show(self, view: str, wanted: bool) -> None:
        if session := self._studio.current:
            session.shown = view if wanted else ""

    def _slide(self, name: str, value: Value) -> None:
        if session := self._studio.current:
            session.shown = "" if session.shown == BEFORE else session.shown
            session.sliders.move(session.sliders.values | {name: value})

    def _apply_sliders(self, session: Session) -> None:
        values = session.sliders.values

        def apply(sync: Sync) -> Steps[None]:
            yield from actions.use_tool(sync, ADJUST, values, actions.Materials())
            session.sliders.move({})

        session.command(apply)

    def _flatten(self, session: Session) -> None:
        """What the canvas shows is what the artist expects to keep, so sliders are applied first."""
        if session.sliders.values:
            self._apply_sliders(session)
        session.shown = ""
        session.command(actions.flatten)


def _pick_reference(session: Session, sync: Sync) -> Steps[None]:
    yield from sync.catch_up()
    session.reference = actions.pick_reference(sync)
