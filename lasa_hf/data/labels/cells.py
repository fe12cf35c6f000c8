"""The cells that hold a table's labels, and what every task does to read them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...common.messages import listed, listed_quoted, quoted, warn
from ...core.errors_lasa import LaSAError
from ...core.words_lasa import normalize
from ...tasks import Task
from ..lists import as_list, bare_items
from ..numbers import parse_number
from ..options import ReadOptions
from ..table import Row, Table, cell_text

# A stream of each row's label, which is `None` if it has none, and all label names in order.
Labels = tuple[Iterable[Any], Sequence[str]]

_FLOAT = re.compile(r"-?(0|[1-9]\d{0,14})(\.0+|(\.\d+)?[eE][+-]0\d)", re.ASCII)
_OBJECT = re.compile(r"""\[?\{\s*(["'])[^"']*\1\s*:""")
_SEPARATORS = (";#", *"|;,\n")  # The first is SharePoint's.
# What spreadsheets, R, pandas and people write for a number that is missing. "None" may well be an answer.
_NO_NUMBER = re.compile(r"<?n[./]?a\.?>?|nan|null|\\n|[-–—?.]+|#(n/a|div/0!|value!|ref!|num!)", re.IGNORECASE)


def label_name(cell: Any, decimal: str | None = None) -> str:
    """A cell as the name of a class: 1, "1" and 1.0 are the same one, while "01" is another."""
    name = normalize("NFC", cell_text(cell)).strip()
    if decimal == "," and isinstance(cell, str) and parse_number(name, ",") is not None:
        return name  # 1.000 is a thousand.
    return str(int(float(name))) if _FLOAT.fullmatch(name) and float(name).is_integer() else name


def label_separator(names: Collection[str], known: Collection[str] = ()) -> str | None:
    """doccano's # and a space also stand within names, so they count only between labels that occur alone."""
    if mark := next((mark for mark in _SEPARATORS if any(mark in name for name in names)), None):
        return mark
    alone = {*names, *known} - {""}
    for mark, least_share in (("#", 0.0), (" ", 0.7)):
        lists = [name.split(mark) for name in names if mark in name and all(name.split(mark))]
        parts = [part for parts in lists for part in parts]
        if any(part.isdigit() and part not in alone for part in parts):
            continue  # As in "issue#2" and "type 1".
        if sum(part in alone for part in parts) > least_share * len(parts):
            return mark
    return None


def recombines(names: Collection[str], mark: str) -> bool:
    """Whether these could be lists, being more than the parts that they are made of."""
    return len({part for name in names for part in name.split(mark)}) < len(names)


def are_unnamed(labels: Sequence[str]) -> bool:
    """Transformers calls class 0 LABEL_0 where it was given no name."""
    return bool(labels) and all(label == f"LABEL_{number}" for number, label in enumerate(labels))


def in_order(names: Collection[str]) -> list[str]:
    if all(parse_number(name, ".") is not None for name in names):
        return sorted(names, key=lambda name: (parse_number(name, "."), name))
    return sorted(names)


def loose_name(name: str) -> str:
    return "".join(normalize("NFKC", name).casefold().split()).removesuffix(".") or name


@dataclass
class LabelCells:
    """The label columns of some rows.

    Args:
        rows: They can be gone through any number of times, but need not fit in memory.
        known: The schema of the model or of the training split, when these rows are to be scored.
    """

    table: Table
    rows: Iterable[Row]
    columns: tuple[str, ...]
    options: ReadOptions
    known: Task | None
    texts: tuple[str, ...] = ()

    @property
    def cells(self) -> Iterator[Any]:
        return (row.cells[self.columns[0]] for row in self.rows)

    @property
    def are_strings(self) -> bool:
        """Whether the data says that its labels are text, as "1" does in JSON. A spreadsheet's cells say nothing."""
        items = (item for cell in self.cells for item in (cell if isinstance(cell, list) else [cell]))
        return not self.table.is_grid and any(isinstance(item, str) and item.isdigit() for item in items)

    @cached_property
    def declared(self) -> Sequence[str]:
        """The names of the class numbers. A model without names has the same numbers."""
        names = self.table.class_names.get(self.columns[0], ())
        if not (names and self.known and are_unnamed(self.known.labels)) or are_unnamed(names):
            return names
        if len(names) != len(self.known.labels):
            raise LaSAError(
                f"{self.table.name} has {len(names)} classes, and the model {len(self.known.labels)} without names."
            )
        pairs = [f"{label} is {quoted(name)}" for label, name in zip(self.known.labels, names, strict=True)]
        warn(f"The model's labels have no names, so they are matched by number: {listed(pairs, 12)}.")
        return self.known.labels

    def choosing_task(self, advice: str) -> str:
        """Advice on `task`, unless a model or the training split has settled that."""
        return "" if self.known else advice

    @property
    def other_label(self) -> str:
        return f"Name another `label`{self.choosing_task(' or `task`')}."

    def error(self, row: Row, problem: str) -> LaSAError:
        return LaSAError(f"{self.table.name}, {row.place}: {problem}")

    def name(self, row: Row, cell: Any) -> str:
        """A label's name, or "" for none."""
        if isinstance(cell, list | dict) or (isinstance(cell, str) and _OBJECT.match(cell)):
            raise self.error(row, f"expected one label, not {quoted(cell)}. {self.other_label}")
        if self.declared and isinstance(cell, int):
            if cell >= len(self.declared):
                raise self.error(row, f"the class number {cell} has no name.")
            cell = self.declared[cell] if cell >= 0 else None
        name = label_name(cell, self.options.decimal)
        return "" if name == self.options.no_label else name

    def is_no_number(self, name: str) -> bool:
        """Whether a label that stands among numbers says that there is none."""
        return self.options.no_label != "" and bool(_NO_NUMBER.fullmatch(name))

    def ordered(self, names: Iterable[str]) -> list[str]:
        if self.declared:
            return [name for name in map(label_name, self.declared) if name != self.options.no_label]
        return in_order(set(names) - {""})

    def respell(self, names: Iterable[str], are_typed: bool = True) -> dict[str, str]:
        """Labels that differ only by case or spaces get the known labels' spelling, or else their commonest one.

        Those that nobody typed row by row, such as parts of speech or the names of columns, differ on purpose.
        """
        counts, known_alike = Counter(names), defaultdict(list)
        for name in self.known.labels if self.known else ():
            for spelled in {name, name.removeprefix("LABEL_"), name.removeprefix("__label__")}:
                known_alike[loose_name(spelled)].append(name)
        spelling, commonest = {}, dict[str, str]()
        for name in sorted(counts, key=lambda name: (-counts[name], name)):
            if matches := known_alike[key := loose_name(name)]:
                spelling[name] = matches[0] if len(matches) == 1 else name
                continue
            spelling[name] = commonest.setdefault(key, name) if are_typed and not self.declared else name
            if len(name) == len(spelling[name]) == 1 and spelling[name] != name:
                raise LaSAError(
                    f"{self.table.name}: the labels {quoted(spelling[name])} and {quoted(name)} could be one or two. "
                    "Spell them alike, or give them names that differ by more than case."
                )
        if changed := sorted(name for name in spelling if spelling[name] != name):
            where = "training" if self.known else "other rows"
            warn(f"{self.table.name}: read the labels {listed_quoted(changed)} as they are spelled in {where}.")
        return spelling

    def check_lists(self) -> None:
        """Refuse a list that is cut off or garbled, whose pieces would become labels."""

        def is_list(cell: Any) -> bool:
            return as_list(cell) is not None or bare_items(cell) is not None

        for row, cell in zip(self.rows, self.cells, strict=True) if any(map(is_list, self.cells)) else ():
            name = "" if is_list(cell) else self.name(row, cell)
            if name.startswith(("[", "{")) or name.endswith("]"):
                raise self.error(row, f"{quoted(name)} is not a list like the others. Correct it.")
