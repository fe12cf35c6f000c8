"""Finding the columns that hold the texts and the labels."""

import re
from collections.abc import Sequence
from statistics import mean

from ..common.messages import listed, listed_quoted, quoted, warn
from ..core.errors_lasa import LaSAError
from ..tasks import PAIR, Task, asked_task
from . import names
from .dialects.predictions import predicted_column
from .labels.cells import label_name
from .labels.classes import is_indicator
from .lists import as_list
from .names import name_key
from .numbers import is_number
from .options import ReadOptions
from .paths import follow, paths_in
from .rows import BOOKKEEPING
from .spans import as_nested, holds_spans
from .table import NoLabelsError, Row, Table, cell_text

_HASH_OR_DATE = re.compile(
    r"\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?|[0-9a-f]{24,}|\d{4}-\d\d-\d\d([ T][\d:.+Z-]+)?", re.IGNORECASE
)
_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/={}-]{6,200}", re.ASCII)
_FILE_NAME = re.compile(r"(/data/upload/|s3://|gs://)\S+|(\S++ ){0,2}\S+\.(txt|md|eml|pdf|docx?)", re.IGNORECASE)
_LEAST_ONE_HOT_COLUMNS = 3
_ASPECTS = frozenset(["price", "quality"])
_SPAN_SAMPLE_ROWS = 2000


def find_column(table: Table, name: str, flag: str) -> str:
    """A column by its name, however it is capitalised or spaced, or by its number from 1."""
    if len(found := table.columns_named(name)) == 1:
        return found[0]
    if found:
        raise LaSAError(f"{table.name}: {quoted(name)} could be {_shown(table, found)}. Name one with {flag}.")
    raise LaSAError(f"{table.name} has no column {quoted(name)} for {flag}. It has {_shown(table, table.columns)}.")


def _values(rows: Sequence[Row], column: str) -> list[str]:
    return [text for row in rows if (text := cell_text(row.cells[column]).strip())]


def _shown(table: Table, columns: Sequence[str]) -> str:
    """Columns with a value of each, since a number alone says little."""
    shown: list[str] = []
    for column in columns:
        row = next((row for row in table.sample if _values([row], column)), table.sample[0])
        inner = {path: follow(row.cells, path) for path in paths_in(row.cells[column], column)} or {column: ""}
        shown += (f"{quoted(path)} (such as {quoted(cell_text(cell).strip()[:30])})" for path, cell in inner.items())
    return listed(shown, 12)


def _is_prose(table: Table, column: str) -> bool:
    values = _values(table.sample, column)
    if not values or len(set(values)) < len(values) / 4 or names.is_identifier(column):
        return False
    # Each character of a script without spaces counts as part of a word.
    words = (
        sum(any(map(str.isalpha, word)) for word in value[:200].split())
        + sum(char > "\u0e00" for char in value[:20]) / 3
        for value in values
    )
    return mean(words) >= 2


def _is_identifier(table: Table, column: str) -> bool:
    values = _values(table.sample, column)
    shapes = {re.sub(r"\d+", "0", value) for value in values}
    # As T-17 and T-18, or 17.txt and 18.txt.
    is_serial = len(shapes) == 1 and len(set(values)) > 4 and re.fullmatch(r"[!-~]*[A-Za-z][!-~]*", min(shapes)[:200])
    return names.is_identifier(column) or bool(is_serial or (values and all(map(_HASH_OR_DATE.fullmatch, values))))


def _is_nested(table: Table, column: str) -> bool:
    """Whether a column holds objects, or lists of anything but words."""
    cells = [as_nested(row.cells[column]) for row in table.sample]
    items = (cell[0] if isinstance(cell, list) and cell else cell for cell in cells)
    return sum(isinstance(item, dict | list | tuple) for item in items) > len(cells) / 2


def _named(columns: Sequence[str], keys: frozenset[str]) -> list[str]:
    return [column for column in columns if name_key(names.given_name(column)) in keys]


def _remembered(table: Table, columns: Sequence[str]) -> tuple[str, ...]:
    """The training data's columns, if this table has them all."""
    if BOOKKEEPING.issubset(table.columns) and BOOKKEEPING.intersection(map(str.casefold, columns)):
        return ()  # In rows that `load_data` gave, "source" is not the user's column of that name.
    found = [table.columns_called(column) for column in columns]
    return tuple(match[0] for match in found) if all(len(match) == 1 for match in found) else ()


def find_texts(table: Table, options: ReadOptions, known: Task | None) -> tuple[str, ...]:
    """The column of the text, and that of the second text of a pair."""
    count = len(known.texts) if known and known.texts else 2 if options.task == PAIR or options.text_pair else None
    asked = asked_task(options.task)
    if (task := known or asked) and not task.takes_pairs:
        count = 1
    if count == 1 and options.text_pair:
        raise LaSAError("This task takes one text to a row, so `text_pair` does not apply.")
    second = (find_column(table, options.text_pair, "`text_pair`"),) if options.text_pair else ()
    if options.text:
        if count == 2 and not second:
            raise LaSAError("This task takes two texts to a row. Name the second with `text_pair`.")
        return (find_column(table, options.text, "`text`"), *second)
    texts = _infer_texts(table, options, known, count, second)
    if (values := _values(table.sample, texts[0])) and all(_FILE_NAME.fullmatch(value[:500]) for value in values):
        raise _no_texts(table, texts[0], "names files")
    return texts


def _no_texts(table: Table, column: str, reason: str) -> LaSAError:
    return LaSAError(
        f"{table.name} has no column of texts: {_shown(table, [column])} {reason}. Add the texts to the file, or name "
        "their column with `text`."
    )


def _infer_texts(
    table: Table, options: ReadOptions, known: Task | None, count: int | None, second: tuple[str, ...]
) -> tuple[str, ...]:
    texts = _remembered(table, known.texts) if known and not second else ()
    # The same number can be another column in another file.
    if texts and all(not column.isdigit() or _is_prose(table, column) for column in texts):
        return texts

    if table.text and count != 2:
        return (table.text,)

    taken = {
        *second,
        *table.bookkeeping,
        *table.annotations,
        *(column for name in options.label_columns for column in table.columns_named(name)),
    }
    if not options.label_columns:
        taken.update(_named(table.columns, names.SURE_LABELS))
    free = [column for column in table.columns if column not in taken]
    free = [column for column in free if not _is_nested(table, column)] or free
    if not second:
        pairs = [found for pair in names.PAIRS if (found := _remembered(table, pair)) and set(found) <= set(free)]
        if len(pairs) == 1 and count != 1:
            return pairs[0]
    unlabelled = [column for column in free if name_key(column) not in names.LIKELY_LABELS]
    prose = [column for column in unlabelled if _is_prose(table, column)]
    wanted = 2 if count == 2 and not second else 1
    likely = [column for column in _named(free, names.LIKELY_TEXTS) if not _is_identifier(table, column)]
    if len(prose) > 1:
        # Of a text and a label of several words, only the label repeats.
        prose = [column for column in prose if column in likely or _mostly_distinct(table, column)] or prose
    wordy = [column for column in unlabelled if any(map(str.isalpha, "".join(_values(table.sample, column))))]
    wordy = [column for column in wordy if not _is_identifier(table, column)]
    varied = [column for column in wordy if _mostly_distinct(table, column)]
    for candidates in (_named(free, names.SURE_TEXTS) if wanted == 1 else [], prose, likely, varied, wordy, free):
        if candidates is free and len(free) == wanted and (ids := [c for c in free if _is_identifier(table, c)]):
            raise _no_texts(table, ids[0], "holds identifiers")
        if len(candidates) == wanted:
            return (*candidates, *second)
        if len(candidates) > wanted:
            break
    if len(free) < wanted:
        needed = "two texts to a row (`text` and `text_pair`)" if count == 2 else "a text (`text`)"
        raise LaSAError(f"{table.name} has too few columns for {needed}. It has {_shown(table, table.columns)}.")
    flags = {1: "`text`", 2: "`text` and `text_pair`", None: "`text`, and the second of a pair with `text_pair`"}
    raise LaSAError(f"{table.name}: the text could be in {_shown(table, candidates)}. Name it with {flags[count]}.")


def _mostly_distinct(table: Table, column: str) -> bool:
    values = _values(table.sample, column)
    return len(set(values)) > 0.7 * len(values)


def find_label(
    table: Table,
    rows: Sequence[Row],
    taken: Sequence[str],
    options: ReadOptions,
    known: Task | None,
    scoring: bool = True,
) -> tuple[str, ...]:
    """The column of the labels, or one column of 0 and 1 for each label."""
    if options.label_columns:
        return tuple(find_column(table, name, "`label`") for name in options.label_columns)
    task = type(known) if known else asked_task(options.task)
    used = {*taken, *table.bookkeeping}
    free = [column for column in table.columns if column not in used]
    sample = rows[:_SPAN_SAMPLE_ROWS]
    # spaCy's tokens have offsets and a tag too.
    spans = [name for name in free if name != "tokens" and any(holds_spans(row.cells[name]) for row in sample)]
    columns = _remembered(table, known.label) if known else ()
    if not columns or set(columns) & set(taken) or (task and task.has_offsets and spans and columns[0] not in spans):
        columns = _infer_label(table, rows, free, spans, task)
    if columns[0] not in spans and isinstance(as_nested(table.sample[0].cells[columns[0]]), dict):
        raise LaSAError(f"{table.name}: the label could be in {_shown(table, columns)}. Name its path with `label`.")
    if spans and not task and columns[0] not in spans and predicted_column(table) != spans[0]:
        warn(f"{table.name} also has entities, which are not used. To learn those, pass `label={spans[0]!r}`.")
    if columns[0] == predicted_column(table) or f"input_{columns[0]}" in table.columns:
        is_scored = bool(known and scoring) and (columns[0] == "entities" or columns[0] not in spans)
        _check_predictions(table, rows, columns[0], free, is_scored)
    return columns


def _check_predictions(table: Table, rows: Sequence[Row], column: str, free: Sequence[str], is_scored: bool) -> None:
    """Only the user knows whether predictions were corrected, and so are better than the labels beside them."""

    def answers(name: str) -> list[str]:
        return [label_name(row.cells[name]) for row in rows]

    predicted = answers(column)
    # A regression gives the name of the column that it learned as every row's label.
    learned = max(answers("label")) if column == "score" and "label" in table.columns else column
    originals = [name for name in dict.fromkeys([f"input_{learned}", learned]) if name in free and name != "label"]
    if column == "label":
        known = set(predicted) - {""}
        originals += (name for name in free if 2 * len(known.intersection(given := set(answers(name)))) > len(given))
    problem = f"{table.name} looks like the output of `lasa predict`, with predictions in {quoted(column)}."
    for name in (name for name in originals if name != column):
        if any(given and (is_scored or given != own) for given, own in zip(answers(name), predicted, strict=True)):
            raise LaSAError(
                f"{problem} Pass `label={name!r}` for the original labels, or `label={column!r}` for the predictions."
            )
    if is_scored:
        raise LaSAError(f"{problem} Against its own, a model is perfect. If they are true, pass `label={column!r}`.")


def _infer_label(
    table: Table, rows: Sequence[Row], free: list[str], spans: list[str], task: type[Task] | None
) -> tuple[str, ...]:
    annotations = [column for column in table.annotations if column in free]
    if task and task.takes_pairs:
        annotations, spans = [column for column in annotations if column not in spans], []
    elif task:
        annotations = [column for column in annotations if column in spans] or annotations
    spans = [column for column in spans if column in ("entities", "ents")] or spans
    sure, likely = _named(free, names.SURE_LABELS), _named(free, names.LIKELY_LABELS)
    candidates = annotations or (spans if task and task.has_offsets else []) or sure or likely or spans
    if candidates in ([], likely) and not annotations:
        possible = [column for column in free if _could_be_label(column, _values(rows, column))]
        flags = [column for column in possible if all(is_indicator(row.cells[column]) for row in rows)]
        if not possible and len(ticked := [name for name in free if _is_ticked(rows, name)]) >= _LEAST_ONE_HOT_COLUMNS:
            flags = possible = ticked
        # Among other columns of 0 and 1, "price" is one label of several, while "sentiment" is the only one.
        are_aspects = set(likely) <= set(flags) and _named(likely, _ASPECTS) == likely
        if are_aspects and len(flags) >= _LEAST_ONE_HOT_COLUMNS:
            if flags == possible:
                warn(f"{table.name}: read {listed_quoted(flags)} as a label each. For just one, pass `label`.")
                return tuple(flags)
            candidates = possible
        elif len(likely) == 1 and likely[0] in flags and len(flags) > 1:
            warn(f"{table.name}: if {listed_quoted(flags)} are a label each, give `label` for each.")
        candidates = candidates or possible
    if len(candidates) == 1:
        return (candidates[0],)
    if not candidates:
        empty = [column for column in free if not _values(rows, column)]
        raise NoLabelsError(
            f"{table.name} has no column that looks like labels among {_shown(table, table.columns)}. "
            + (f"{quoted(empty[0])} is empty: fill it in, or name another" if empty else "Name one")
            + " with `label`."
        )
    raise LaSAError(
        f"{table.name}: the label could be in {_shown(table, candidates)}. Name it with `label`; "
        "for columns of 0 and 1 that are one label each, give `label` for each."
    )


def _is_ticked(rows: Sequence[Row], column: str) -> bool:
    """Whether some cells have an x or a 1, and the others nothing."""
    return 0 < len(values := _values(rows, column)) < len(rows) and all(map(is_indicator, values))


def _could_be_label(column: str, values: list[str]) -> bool:
    distinct = set(values)
    if names.is_identifier(column) or name_key(column) in names.ORIGINS or len(distinct) < 2:
        return False
    counts_rows = len(distinct) == len(values) > 2 and all(map(str.isdigit, values))
    is_free_text = len(distinct) == len(values) > 10 and not all(is_number(v) or as_list(v) for v in values)
    are_keys = len(distinct) == len(values) > 2 and all(_KEY.fullmatch(v) and not is_number(v) for v in values)
    are_origins = all(_HASH_OR_DATE.fullmatch(value) or _FILE_NAME.fullmatch(value[:500]) for value in distinct)
    return not (counts_rows or is_free_text or are_keys or are_origins)
