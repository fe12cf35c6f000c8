"""What a user says about the data."""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from ..core.errors_lasa import ArgumentTypeError, LaSAError
from .names import column_name

_CHOICES = {
    "quoting": ("csv", "none"),
    "decimal": (".", ","),
}


@dataclass
class ReadOptions:
    """The reading flags of the command line, under the same names. Whatever is `None` gets inferred."""

    text: str | None = None
    text_pair: str | None = None
    label: str | Sequence[str] | None = None
    task: str | None = None
    no_label: str | None = None
    input_format: str | None = None
    delimiter: str | None = None
    quoting: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    config: str | None = None
    offsets: str | None = None

    def __new__(cls, **given: Any) -> Self:
        """Functions pass on whatever argument they do not know, so a mistyped one ends up here."""
        known = [each.name for each in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise ArgumentTypeError(
                f"There is no argument {unknown[0]!r}. `help()` shows a function's own, and those for reading data "
                f"are {', '.join(known)}."
            )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        self.text, self.text_pair = column_name(self.text) or None, column_name(self.text_pair) or None
        if not isinstance(self.label, str | None):
            self.label = tuple(map(column_name, self.label if isinstance(self.label, Iterable) else [self.label]))
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None and value not in choices:
                raise LaSAError(f"`{name}` has to be one of {', '.join(map(repr, choices))}, not {value!r}.")
        if self.delimiter in ("tab", r"\t"):
            self.delimiter = "\t"
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise LaSAError(f"`delimiter` takes one character or `tab`, not {self.delimiter!r}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise LaSAError(f"`encoding` takes a name such as windows-1252, not {self.encoding!r}.") from None
            self.encoding = codecs.lookup(self.encoding).name

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.label,) if isinstance(self.label, str) else tuple(self.label or ())

    @property
    def named_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.text, self.text_pair, *self.label_columns) if name)
