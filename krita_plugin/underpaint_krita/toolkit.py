"""The client's widgets, in Qt."""

from functools import singledispatch
from typing import Any

from underpaint_client import widgets
from underpaint_client.workflow import Panel
from underpaint_krita.qt import QtCore, QtGui, QtWidgets

_Qt, _Policy = QtCore.Qt, QtWidgets.QSizePolicy.Policy
_LABEL_CHARACTERS = 18


def build(described: widgets.Widget[Any]) -> Any:
    widget = _create(described)
    widget.setToolTip(described.help)
    return widget


def pixmap(panel: Panel) -> Any:
    layout = panel.width, panel.height, 3 * panel.width, QtGui.QImage.Format.Format_RGB888
    return QtGui.QPixmap.fromImage(QtGui.QImage(panel.pixels, *layout))


def field_for(described: widgets.Field) -> Any:
    """Without its label, unless it is a check box."""
    option = described.option
    if option.kind is bool:
        field = _toggling(QtWidgets.QCheckBox(option.label), described)
    else:
        field = _Whole() if option.kind is int else _Fraction()
        field.setRange(option.kind(option.low), option.kind(option.high))
        field.setSingleStep(option.step)
        field.setSpecialValueText("Automatic" if option.automatic else "")
        field.valueChanged.connect(described.changed)
        described.bind(field.setValue)
    field.setObjectName(option.name)
    field.setAccessibleName(option.label)
    field.setToolTip(option.help)
    if option.kind is bool or option.automatic:
        return field
    slider = _Slider(_Qt.Orientation.Horizontal)
    slider.setRange(round(option.low / option.step), round(option.high / option.step))
    slider.setValue(round(field.value() / option.step))
    slider.valueChanged.connect(lambda steps: field.setValue(steps * option.step))
    field.valueChanged.connect(lambda value: slider.setValue(round(value / option.step)))
    field.setButtonSymbols(QtWidgets.QAbstractSpinBox.ButtonSymbols.NoButtons)
    field.setFixedWidth(field.fontMetrics().averageCharWidth() * 7)
    return _line(slider, field)


class _ScrollsPast:
    """The wheel scrolls the page, and does not change whichever field passes under it."""

    def wheelEvent(self, event: Any) -> None:
        event.ignore()


class _Slider(_ScrollsPast, QtWidgets.QSlider): ...


class _Whole(_ScrollsPast, QtWidgets.QSpinBox): ...


class _Fraction(_ScrollsPast, QtWidgets.QDoubleSpinBox): ...


@singledispatch
def _create(described: widgets.Widget[Any]) -> Any:
    raise TypeError(f"Qt has no widget for a {type(described).__name__}.")


@_create.register
def _label(described: widgets.Label) -> Any:
    label = QtWidgets.QLabel(wordWrap=True, textFormat=_Qt.TextFormat.PlainText)
    label.setSizePolicy(_Policy.Ignored, _Policy.Preferred)

    def show(text: str) -> None:
        label.setText(text)
        if label.parent() or not text:  # or it would open as a window
            label.setVisible(bool(text))

    described.bind(show)
    return label


@_create.register
def _button(described: widgets.Button) -> Any:
    button = _tool_button(described)
    button.clicked.connect(lambda: described.changed(True))
    described.bind(button.setEnabled)
    return button


@_create.register
def _toggle(described: widgets.Toggle) -> Any:
    button = _tool_button(described)
    button.setCheckable(True)
    return _toggling(button, described)


@_create.register
def _entry(described: widgets.Entry) -> Any:
    entry = QtWidgets.QLineEdit(placeholderText=described.text)
    entry.textChanged.connect(described.changed)
    described.bind(entry.setText)
    return entry


@_create.register
def _choice(described: widgets.Choice) -> Any:
    box = QtWidgets.QComboBox(minimumContentsLength=8)
    box.setSizeAdjustPolicy(QtWidgets.QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.currentIndexChanged.connect(lambda index: described.changed(described.value._replace(chosen=index)))

    def show(options: widgets.Options) -> None:
        box.clear()
        box.addItems(options.items)
        box.setCurrentIndex(options.chosen)

    described.bind(show)
    return box


@_create.register
def _progress(described: widgets.Progress) -> Any:
    bar = QtWidgets.QProgressBar(maximum=1000)
    described.bind(lambda step: (bar.setValue(round(step[0] * 1000)), bar.setFormat(step[1])))
    return bar


@_create.register
def _picture(described: widgets.Picture) -> Any:
    picture = QtWidgets.QLabel(alignment=_Qt.AlignmentFlag.AlignCenter)
    picture.setMinimumSize(described.width, described.height)
    described.bind(lambda panel: picture.setPixmap(pixmap(panel) if panel else QtGui.QPixmap()))
    return picture


@_create.register
def _field(described: widgets.Field) -> Any:
    if described.option.kind is bool:
        return field_for(described)
    label = QtWidgets.QLabel(described.text)
    label.setFixedWidth(label.fontMetrics().averageCharWidth() * _LABEL_CHARACTERS)
    return _line(label, field_for(described))


@_create.register
def _group(described: widgets.Group) -> Any:
    group = QtWidgets.QWidget()
    layout = (QtWidgets.QHBoxLayout if described.across else QtWidgets.QVBoxLayout)(group)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for child in described.children:
        layout.addWidget(build(child), child.grows)
    return group


@_create.register
def _tabs(described: widgets.Tabs) -> Any:
    book = QtWidgets.QTabWidget()
    for title, page in described.pages.items():
        scroller, content = QtWidgets.QScrollArea(widgetResizable=True), build(page)
        content.layout().setContentsMargins(4, 4, 4, 4)
        content.layout().addStretch(1)
        scroller.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
        scroller.setWidget(content)
        book.addTab(scroller, title)
    described.bind(book.setEnabled)
    return book


def _tool_button(described: widgets.Widget[bool]) -> Any:
    """It takes no focus, so that Krita's shortcuts go on working."""
    button = QtWidgets.QToolButton(text=described.text, focusPolicy=_Qt.FocusPolicy.TabFocus)
    button.setSizePolicy(_Policy.Preferred, _Policy.Fixed)
    return button


def _toggling(button: Any, described: widgets.Widget[Any]) -> Any:
    button.toggled.connect(described.changed)
    described.bind(button.setChecked)
    return button


def _line(*parts: Any) -> Any:
    line = QtWidgets.QWidget()
    layout = QtWidgets.QHBoxLayout(line)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)
    return line
