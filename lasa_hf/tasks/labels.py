"""Reading a column of labels, for each task."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ..common.messages import listed_quoted, quoted, warn
from ..core.errors_lasa import LaSAError
from ..tables.lists import as_list, as_tags, bare_items
from ..tables.numbers import decimal_mark, is_number, parse_number
from ..tables.options import CLASSES, MULTI_LABEL, REGRESSION, TAGGING, ReadOptions, Schema
from ..tables.table import Row, Table, cell_text, most_common
from .detection import label_name, label_separator
from .tags import iob2_labels, is_entity_tag, marks_entities, to_iob2

_INDICATORS = {"1": True, "true": True, "yes": True, "x": True, "0": False, "false": False, "no": False, "": False}
_FLAGS = {"0", "1", "true", "false"}
_LARGEST_TARGET = 1e30


def _loose(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".") or name


@dataclass
class LabelReader:
    """Gives each row its label: a name, a list of names, a number, a list of tags, or `None` if it has none.

    Args:
        known: The schema of the model or of the training split, when these rows are to be scored.
    """

    table: Table
    rows: Sequence[Row]
    columns: tuple[str, ...]
    options: ReadOptions
    known: Schema | None

    def read(self, task: str) -> tuple[list[Any], tuple[str, ...]]:
        """Each row's label, and all label names in order."""
        readers: dict[str, Callable[[], tuple[list[Any], Sequence[str]]]] = {
            CLASSES: self._classes,
            MULTI_LABEL: self._indicators if len(self.columns) > 1 else self._label_sets,
            REGRESSION: self._numbers,
            TAGGING: self._tags,
        }
        values, names = readers[task]()
        return values, tuple(names)

    @property
    def _cells(self) -> list[Any]:
        return [row.cells[self.columns[0]] for row in self.rows]

    @property
    def _declared(self) -> Sequence[str]:
        return self.table.class_names.get(self.columns[0], ())

    def _error(self, row: Row, problem: str) -> LaSAError:
        return LaSAError(f"{self.table.name}, {row.place}: {problem}")

    def _name(self, row: Row, cell: Any) -> str:
        """A label's name, or "" for none."""
        if isinstance(cell, list | dict):
            raise self._error(row, f"expected one label, not {quoted(cell)}. Name another `label` or `task`.")
        if self._declared and isinstance(cell, int):
            if cell >= len(self._declared):
                raise self._error(row, f"the class number {cell} has no name.")
            cell = self._declared[cell] if cell >= 0 else None
        name = label_name(cell, self.options.decimal)
        return "" if name == self.options.no_label else name

    def _ordered(self, names: Iterable[str]) -> list[str]:
        distinct = set(names) - {""}
        if self._declared:
            return [name for name in map(label_name, self._declared) if name != self.options.no_label]
        if all(parse_number(name, ".") is not None for name in distinct):
            return sorted(distinct, key=lambda name: (parse_number(name, "."), name))
        return sorted(distinct)

    def _respell(self, names: Iterable[str]) -> dict[str, str]:
        """Report labels that differ only by case or spaces, and give each the known labels' spelling if it has one."""
        known = self.known.labels if self.known else ()
        alike, known_alike = defaultdict(list), defaultdict(list)
        for name in known:
            # Transformers calls class 0 LABEL_0 where it was given no name.
            for spelled in {name, name.removeprefix("LABEL_")}:
                known_alike[_loose(spelled)].append(name)
        spelling = {}
        for name in sorted(set(names)):
            matches = known_alike[_loose(name)]
            spelling[name] = matches[0] if len(matches) == 1 else name
            alike[_loose(name)].append(name)
        if changed := [name for name in spelling if spelling[name] != name]:
            warn(f"{self.table.name}: read the labels {listed_quoted(changed)} as they are spelled in training.")
        for group in alike.values():
            if len(group) > 1 and not known:
                warn(
                    f"{self.table.name}: the labels {listed_quoted(group)} differ only by case or spaces, or the like."
                    " They are kept apart; if they are one label, correct the file."
                )
        return spelling

    def _classes(self) -> tuple[list[Any], Sequence[str]]:
        names = [self._name(row, cell) for row, cell in zip(self.rows, self._cells, strict=True)]
        written = {cell for cell in self._cells if isinstance(cell, str)}
        if padded := sorted(cell for cell in written if cell.strip() and cell.strip() in written - {cell}):
            warn(f"{self.table.name}: read the labels {listed_quoted(padded)} without the spaces around them.")
        if "-1" in names and self.options.no_label is None and self._minus_one_means_none(set(names) - {"-1", ""}):
            names = ["" if name == "-1" else name for name in names]
        spelling = self._respell(names)
        words = {name for name in spelling if name and not is_number(name)}
        if (
            words
            and not self.known
            and sum(name in words for name in names) < len(names) / 4
            and any(map(is_number, spelling))
        ):
            warn(
                f"{self.table.name}: most labels are numbers, and {listed_quoted(sorted(words))} became classes too. "
                "`no_label` leaves out the rows with such a value."
            )
        return [spelling[name] or None for name in names], self._ordered(spelling.values())

    def _minus_one_means_none(self, others: set[str]) -> bool:
        if self.known:
            return "-1" not in self.known.labels
        if others == {"0", "1"}:
            raise LaSAError(
                f"{self.table.name}: among the labels -1, 0 and 1, -1 could be a class or mean that a row has no "
                "label. Pass `no_label='-1'` to leave those rows out, or `no_label=''` to keep -1 as a class."
            )
        return len(others) != 1 and not any(name.startswith("-") and is_number(name) for name in others)

    def _check_lists(self) -> None:
        """Refuse a list that is cut off or garbled, whose pieces would become labels."""
        lists = [as_list(cell) is not None or bare_items(cell) is not None for cell in self._cells]
        for row, cell, is_list in zip(self.rows, self._cells, lists, strict=True) if any(lists) else ():
            name = "" if is_list else self._name(row, cell)
            if name.startswith("[") or name.endswith("]"):
                raise self._error(row, f"{quoted(name)} is not a list like the others. Correct it.")

    def _label_sets(self) -> tuple[list[Any], Sequence[str]]:
        self._check_lists()
        lists = [as_list(cell) for cell in self._cells]
        texts = {label_name(cell) for cell, items in zip(self._cells, lists, strict=True) if items is None}
        whole = set(self.known.labels if self.known else ())
        separator = label_separator(texts - whole)
        sets = []
        for row, cell, items in zip(self.rows, self._cells, lists, strict=True):
            if items is None:
                bare = bare_items(cell)
                text = bare or cell
                splits = (separator or bare) and label_name(text) not in whole
                items = cell_text(text).split(separator) if splits else [text]
            sets.append([name for item in items if (name := self._name(row, item))])
        # An empty cell is a row to which no label applies, unless a vector of zeros would say that.
        read = self._vectors(sets) or sets
        spelling = self._respell(name for names in read for name in names or ())
        values: list[Any] = [names and sorted({spelling[name] for name in names}) for names in read]
        if self.options.no_label:
            unlabelled = (label_name(cell) == self.options.no_label for cell in self._cells)
            values = [None if skip else value for skip, value in zip(unlabelled, values, strict=True)]
        return values, self._ordered(spelling.values())

    def _vectors(self, sets: list[list[str]]) -> list[list[str] | None]:
        """Each row's labels if the lists are like [0, 1, 0], with a place for each label. Otherwise nothing."""
        vectors = [flags for flags in sets if len(flags) > 1 and set(flags) <= _FLAGS]
        # [0, 1] could also be two class numbers, while [0, 0] could not.
        share = 0.5 if any(len(set(flags)) < len(flags) for flags in vectors) else 0.9
        if len(vectors) <= share * sum(map(bool, sets)):
            return []
        width = most_common(map(len, vectors))
        for row, cell, flags in zip(self.rows, self._cells, sets, strict=True):
            if flags and (len(flags) != width or not set(flags) <= _FLAGS):
                raise self._error(row, f"expected {width} values of 0 or 1 as in the other rows, not {quoted(cell)}.")
        return [[str(at) for at, flag in enumerate(flags) if _INDICATORS[flag]] if flags else None for flags in sets]

    def _indicators(self) -> tuple[list[Any], Sequence[str]]:
        spelling = self._respell(self.columns)
        values: list[Any] = []
        for row in self.rows:
            flags = {column: label_name(row.cells[column]) for column in self.columns}
            if self.options.no_label and self.options.no_label in flags.values():
                values.append(None)
                continue
            for column, flag in flags.items():
                if flag.lower() not in _INDICATORS:
                    raise self._error(row, f"expected 0 or 1 in {quoted(column)}, not {quoted(flag)}.")
            values.append([spelling[column] for column, flag in flags.items() if _INDICATORS[flag.lower()]])
        return values, self.columns

    def _numbers(self) -> tuple[list[Any], Sequence[str]]:
        texts = [cell_text(cell).strip() for cell in self._cells]
        written = [text for text, cell in zip(texts, self._cells, strict=True) if isinstance(cell, str)]
        decimal = self.options.decimal or decimal_mark(written, self.table.decimal)
        values: list[Any] = []
        for row, text, cell in zip(self.rows, texts, self._cells, strict=True):
            if decimal is None and is_number(text) and {".", ","} & set(text):
                raise self._error(
                    row, f"{quoted(text)} has a decimal or a thousands mark. Pass `decimal=','` or `decimal='.'`."
                )
            if not text or self.options.no_label in (text, label_name(text)):
                values.append(None)
                continue
            value = parse_number(text, decimal if decimal and isinstance(cell, str) else ".")
            if value is None or abs(value) > _LARGEST_TARGET:
                raise self._error(
                    row,
                    f"{quoted(text)} is not a number like the others in {quoted(self.columns[0])}. Correct it, leave "
                    "such rows out with `no_label`, or pass `task='classes'`.",
                )
            values.append(value)
        return values, self.columns

    def _tags(self) -> tuple[list[Any], Sequence[str]]:
        self._check_lists()
        rows = [
            [self._name(row, tag) for tag in as_tags(cell)] for row, cell in zip(self.rows, self._cells, strict=True)
        ]
        values: list[Any] = [tags if any(tags) else None for tags in rows]
        counts = Counter(tag for tags in values for tag in tags or ())
        entities = sum(count for tag, count in counts.items() if is_entity_tag(tag)) > counts.total() / 2 and any(
            is_entity_tag(tag) and "-" in tag for tag in counts
        )
        for row, tags in zip(self.rows, values, strict=True):
            for number, tag in enumerate(tags or (), start=1):
                if not tag or (entities and not is_entity_tag(tag)):
                    expected = "a tag such as O, B-PER or I-PER" if entities else "a tag"
                    raise self._error(row, f"word {number} has {quoted(tag)} in place of {expected}.")
        if counts and marks_entities(counts):
            values = [tags and to_iob2(tags) for tags in values]
        elif counts and all(map(str.isdigit, counts)):
            warn(f"{self.table.name}: the tags are numbers without names, so words are scored, and not entities.")
        spelling = self._respell(tag for tags in values for tag in tags or ())
        names = iob2_labels(spelling.values()) if marks_entities(counts) else self._ordered(spelling.values())
        return [tags and [spelling[tag] for tag in tags] for tags in values], names
