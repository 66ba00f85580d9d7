"""The pages that have a button for each declared tool."""

from __future__ import annotations

from functools import partial

from underpaint_client.live import actions
from underpaint_client.live.session import Session
from underpaint_client.live.studio import Studio
from underpaint_client.live.sync import Sync
from underpaint_client.panel.adjust import apply_sliders
from underpaint_client.panel.page import LayerChoice, Page
from underpaint_client.tasks import Steps
from underpaint_client.widgets import Button, Field, Group, Label
from underpaint_common.tools import EXTRACTS, SEGMENT_TOOLS, Tool


class _ToolsPage(Page):
    def materials(self, session: Session) -> actions.Materials:
        return actions.Materials()

    def widgets_for(self, tool: Tool) -> Group:
        fields = {each.name: Field(each) for each in tool.options.declared()}

        def use(session: Session) -> None:
            options = {name: field.value for name, field in fields.items()}
            session.command(partial(actions.use_tool, tool=tool, options=options, materials=self.materials(session)))

        return Group(Button(True, self.on_session(use), tool.label, tool.help), *fields.values())


class SegmentsPage(_ToolsPage):
    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        help = "What Fill and Recolor Object paint with."
        self._paint = LayerChoice(studio, ("Paint with the foreground color",), "Paint with", help)
        self._reference = Label("")
        pick = Button(
            True,
            self.on_session(lambda session: session.command(partial(_pick_reference, session))),
            "Use Selection as Reference",
            "Remember the selection, for Match Colors, Copy Shapes and Re-predict Texture to take from.",
        )
        self.root = Group(self._paint.widget, *map(self.widgets_for, SEGMENT_TOOLS), pick, self._reference)

    def materials(self, session: Session) -> actions.Materials:
        return actions.Materials(self._paint.layer, session.reference)

    def refresh(self, session: Session) -> None:
        self._paint.refresh(session)
        box = session.reference and session.reference.box
        self._reference.set(f"Reference: {box.width} × {box.height} at {box.x}, {box.y}" if box else "")


class OutputPage(_ToolsPage):
    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.root = Group(
            Label("Extract as a new layer:"),
            *map(self.widgets_for, EXTRACTS),
            Label("The stack:"),
            Button(True, self.on_command(actions.update_texture), "Update Texture", "Draw the Texture group again."),
            Button(True, self.on_command(actions.restore), "Restore Missing Layers", "Masks come back neutral."),
            Button(True, self.on_session(_flatten), "Flatten", "Replace the stack with one plain layer."),
        )


def _pick_reference(session: Session, sync: Sync) -> Steps[None]:
    yield from sync.catch_up()
    session.reference = actions.pick_reference(sync)


def _flatten(session: Session) -> None:
    """What the canvas shows is what the artist expects to keep, so sliders are applied first."""
    if session.sliders.values:
        apply_sliders(session)
    session.shown = ""
    session.command(actions.flatten)
