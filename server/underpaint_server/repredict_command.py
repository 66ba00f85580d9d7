"""`underpaint repredict`: the tool, with a way to recolor and protect first, and to texture a whole picture."""

from typing import TYPE_CHECKING, Any

import click

from underpaint_common.tools import EXAMPLE, REFERENCE, REPREDICT
from underpaint_server.command_parts import PATH, typed
from underpaint_server.tool_commands import tool_command

if TYPE_CHECKING:
    from underpaint import Document


def _apply(document: "Document", options: dict[str, Any]) -> "Document":
    options = typed(options)
    if "abstraction" in options:
        document = document.with_abstraction(options.pop("abstraction"))
    if "protect" in options:
        document = document.with_protect(options.pop("protect"))
    if "style" not in options:
        return document.repredict(**options)
    if {EXAMPLE, REFERENCE} & set(options):
        raise click.UsageError("--style takes the place of --example and --reference; give only one of them.")
    return document.with_style(**options)


repredict = tool_command(
    REPREDICT,
    _apply,
    click.option("--abstraction", type=PATH, metavar="FILE", help="Recolor first: a new Abstraction."),
    click.option("--protect", type=PATH, metavar="FILE", help="A new Protect mask, in which white is left alone."),
    click.option(
        "--style",
        metavar="NAME|FILE",
        help="Texture the whole picture, or the selection, in a learned style or like a picture. Implies --replace.",
    ),
)
