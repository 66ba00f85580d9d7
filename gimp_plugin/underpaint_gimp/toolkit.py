"""The client's widgets, in GTK."""

from functools import singledispatch
from typing import Any

import gi

from underpaint_client import widgets
from underpaint_client.workflow import Panel
from underpaint_gimp.libraries import GLib

gi.require_versions({"GdkPixbuf": "2.0", "GimpUi": "3.0", "Gtk": "3.0"})

from gi.repository import GdkPixbuf, GimpUi, Gtk, Pango  # noqa: E402

__all__ = ["GimpUi", "Gtk", "build", "field_for", "pixbuf"]

_LABEL_CHARACTERS = 17


def build(described: widgets.Widget[Any]) -> Any:
    widget = _create(described)
    widget.set_tooltip_text(described.help or None)
    return widget


def pixbuf(panel: Panel) -> Any:
    layout = GdkPixbuf.Colorspace.RGB, False, 8, panel.width, panel.height, 3 * panel.width
    return GdkPixbuf.Pixbuf.new_from_bytes(GLib.Bytes.new(panel.pixels), *layout)


def field_for(described: widgets.Field) -> Any:
    """Without its label, unless it is a check box."""
    option = described.option
    if option.kind is bool:
        field = _toggling(Gtk.CheckButton(label=option.label), described)
    else:
        step = option.step
        numbers = Gtk.Adjustment(lower=option.low, upper=option.high, step_increment=step, page_increment=10 * step)
        numbers.connect("value-changed", lambda _: described.changed(option.kind(round(numbers.get_value(), 2))))
        described.bind(numbers.set_value)
        if option.automatic:
            field = Gtk.SpinButton(adjustment=numbers, activates_default=True)
            field.connect("output", _show_automatic)
        else:
            digits = 0 if option.kind is int else 2
            field = Gtk.Scale(adjustment=numbers, digits=digits, value_pos=Gtk.PositionType.RIGHT, has_origin=False)
            field.connect("scroll-event", _scroll_past)
    field.get_accessible().set_name(option.label)
    field.set_hexpand(True)
    field.set_tooltip_text(option.help)
    return field


@singledispatch
def _create(described: widgets.Widget[Any]) -> Any:
    raise TypeError(f"GTK has no widget for a {type(described).__name__}.")


@_create.register
def _label(described: widgets.Label) -> Any:
    label = Gtk.Label(wrap=True, wrap_mode=Pango.WrapMode.WORD_CHAR, xalign=0, max_width_chars=30, no_show_all=True)
    described.bind(lambda text: (label.set_text(text), label.set_visible(bool(text))))
    return label


@_create.register
def _button(described: widgets.Button) -> Any:
    button = Gtk.Button(label=described.text)
    button.connect("clicked", lambda _: described.changed(True))
    described.bind(button.set_sensitive)
    return button


@_create.register
def _toggle(described: widgets.Toggle) -> Any:
    button, bold = Gtk.ToggleButton(label=described.text), Pango.AttrList.from_string("0 -1 weight bold")
    # GIMP's themes hardly show that a button is down.
    button.connect("toggled", lambda _: button.get_child().set_attributes(bold if button.get_active() else None))
    return _toggling(button, described)


@_create.register
def _entry(described: widgets.Entry) -> Any:
    entry = Gtk.Entry(placeholder_text=described.text)
    entry.connect("changed", lambda _: described.changed(entry.get_text()))
    described.bind(entry.set_text)
    return entry


@_create.register
def _choice(described: widgets.Choice) -> Any:
    box = Gtk.ComboBoxText()
    box.get_cells()[0].props.ellipsize = Pango.EllipsizeMode.END
    box.connect("changed", lambda _: described.changed(described.value._replace(chosen=box.get_active())))

    def show(options: widgets.Options) -> None:
        box.remove_all()
        for item in options.items:
            box.append_text(item)
        box.set_active(options.chosen)

    described.bind(show)
    return box


@_create.register
def _progress(described: widgets.Progress) -> Any:
    bar = Gtk.ProgressBar(show_text=True, ellipsize=Pango.EllipsizeMode.END)
    described.bind(lambda step: (bar.set_fraction(step[0]), bar.set_text(step[1])))
    return bar


@_create.register
def _picture(described: widgets.Picture) -> Any:
    picture = Gtk.Image(width_request=described.width, height_request=described.height)
    described.bind(lambda panel: picture.set_from_pixbuf(panel and pixbuf(panel)))
    return picture


@_create.register
def _field(described: widgets.Field) -> Any:
    line = Gtk.Box(spacing=4)
    if described.option.kind is not bool:
        line.add(Gtk.Label(label=described.text, xalign=0, width_chars=_LABEL_CHARACTERS))
    line.add(field_for(described))
    return line


@_create.register
def _group(described: widgets.Group) -> Any:
    box = Gtk.Box(orientation=Gtk.Orientation.HORIZONTAL if described.across else Gtk.Orientation.VERTICAL, spacing=3)
    for child in described.children:
        box.pack_start(build(child), child.grows, True, 0)
    return box


@_create.register
def _tabs(described: widgets.Tabs) -> Any:
    book = Gtk.Notebook()
    for title, page in described.pages.items():
        scroller, content = Gtk.ScrolledWindow(hscrollbar_policy=Gtk.PolicyType.NEVER), build(page)
        content.set_border_width(6)
        scroller.add(content)
        book.append_page(scroller, Gtk.Label(label=title))
    described.bind(book.set_sensitive)
    return book


def _toggling(button: Any, described: widgets.Widget[Any]) -> Any:
    button.connect("toggled", lambda _: described.changed(button.get_active()))
    described.bind(button.set_active)
    return button


def _scroll_past(slider: Any, event: Any) -> bool:
    """The wheel scrolls the page, and does not move whichever slider passes under it."""
    Gtk.propagate_event(slider.get_parent(), event)
    return True


def _show_automatic(field: Any) -> bool:
    """GTK reads the word back as the lowest value, which is the one that it stands for."""
    if field.get_value() == 0:
        field.set_text("Automatic")
    return bool(field.get_value() == 0)
