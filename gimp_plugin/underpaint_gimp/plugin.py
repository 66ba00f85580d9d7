"""One GIMP procedure for each declared operation.

GIMP runs this at every start, so the client and GTK are imported only when a procedure is called.
"""

import sys
from typing import Any

from underpaint_common.errors import explain
from underpaint_common.operations import OPERATIONS, Operation
from underpaint_common.options import Option
from underpaint_gimp.libraries import Gimp, GLib, GObject

_PREFIX = "underpaint-"


class Underpaint(Gimp.PlugIn):
    def do_set_i18n(self, name: str) -> bool:
        return False

    def do_query_procedures(self) -> list[str]:
        return [_PREFIX + name for name in OPERATIONS]

    def do_create_procedure(self, name: str) -> Any:
        operation = OPERATIONS[name.removeprefix(_PREFIX)]
        procedure = Gimp.ImageProcedure.new(self, name, Gimp.PDBProcType.PLUGIN, _run, operation)
        procedure.set_image_types("*")  # so that an indexed image gets a reason and not a gray menu entry
        selected = Gimp.ProcedureSensitivityMask
        procedure.set_sensitivity_mask(selected.DRAWABLE | selected.DRAWABLES | selected.NO_DRAWABLES)
        procedure.set_menu_label(f"{operation.label}...")
        procedure.add_menu_path("<Image>/Filters")
        procedure.set_documentation(operation.help, operation.help, name)
        procedure.set_attribution("Underpaint", "Underpaint", "2027")
        for option in operation.editor_options:
            _add_argument(procedure, option)
        procedure.add_layer_return_value("stack", "Stack", "The new group.", True, GObject.ParamFlags.READWRITE)
        return procedure


def _add_argument(procedure: Any, option: Option) -> None:
    """Ranges are wide open: GObject would drop a value outside them and run the script with the old one."""
    described, flags = (_property(option), option.label, option.manual), GObject.ParamFlags.READWRITE
    if option.kind is bool:
        procedure.add_boolean_argument(*described, option.default, flags)
    elif option.kind is int:
        procedure.add_int_argument(*described, GLib.MININT, GLib.MAXINT, option.default, flags)
    else:
        procedure.add_double_argument(*described, -GLib.MAXDOUBLE, GLib.MAXDOUBLE, option.default, flags)


def _property(option: Option) -> str:
    return option.name.replace("_", "-")


def _run(procedure: Any, mode: Any, image: Any, drawables: list[Any], config: Any, operation: Operation) -> Any:
    from underpaint_gimp.session import run_operation

    values = {option.name: config.get_property(_property(option)) for option in operation.editor_options}
    try:
        chosen = run_operation(operation, image, drawables, values, mode == Gimp.RunMode.INTERACTIVE)
    except Exception as error:
        return procedure.new_return_values(Gimp.PDBStatusType.EXECUTION_ERROR, GLib.Error(str(explain(error))))
    if chosen is None:
        return procedure.new_return_values(Gimp.PDBStatusType.CANCEL, GLib.Error())
    for option in operation.editor_options:
        config.set_property(_property(option), chosen[option.name])  # GIMP remembers them for next time
    returned = procedure.new_return_values(Gimp.PDBStatusType.SUCCESS, GLib.Error())
    returned.remove(1)
    returned.insert(1, GObject.Value(Gimp.Layer, image.get_selected_layers()[0]))
    return returned


def main() -> None:
    Gimp.main(Underpaint.__gtype__, sys.argv)
