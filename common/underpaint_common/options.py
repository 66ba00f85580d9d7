"""Options declared once, as dataclass fields, for the command line, the server and both editors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

from underpaint_common.errors import UnderpaintError

Value = bool | int | float
_Declared = TypeVar("_Declared", bound="Options")


@dataclass(frozen=True)
class Option:
    name: str
    default: Value
    label: str
    help: str
    low: float = 0
    high: float = 1
    automatic: bool = False  # 0 leaves the choice to the engine

    @property
    def kind(self) -> type:
        return type(self.default)

    def check(self, value: object) -> None:
        if self.kind is bool:
            wanted, valid = "true or false", isinstance(value, bool)
        else:
            whole = self.kind is int
            wanted = f"a {'whole ' if whole else ''}number from {self.low:g} to {self.high:g}"
            wanted += ", where 0 is automatic" if self.automatic else ""
            number: Any = value
            valid = isinstance(value, Integral if whole else Real) and self.low <= number <= self.high
            valid = valid and not isinstance(value, bool)
        if not valid:
            raise UnderpaintError(f"The option {self.name} must be {wanted}, not {value!r}.")


def option(default: Value, label: str, help: str, **limits: Any) -> Any:
    """Declare a field of an `Options` dataclass; `limits` are the remaining fields of `Option`."""
    return field(default=default, metadata={"label": label, "help": help, **limits})


@dataclass(frozen=True)
class Options:
    """An instance always holds valid values."""

    def __post_init__(self) -> None:
        for declared in self.declared():
            declared.check(getattr(self, declared.name))

    @classmethod
    def declared(cls) -> list[Option]:
        return [Option(each.name, getattr(cls, each.name), **each.metadata) for each in fields(cls)]

    @classmethod
    def parse(cls: type[_Declared], values: Mapping[str, Any]) -> _Declared:
        names = [each.name for each in fields(cls)]
        for name in values:
            if name not in names:
                raise UnderpaintError(f"There is no option {name!r}; the options are {', '.join(names)}.")
        return cls(**values)
