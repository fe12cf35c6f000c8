"""Choosing the reader for a file."""

import re

from ...core.errors_lasa import LaSAError
from ...core.files_lasa import StrPath
from ...tables.options import ReadOptions, Schema
from ...tables.table import Table
from ..files import DataFile
from .conll import looks_like_conll, read_conll
from .delimited import looks_delimited, read_delimited
from .json_files import read_json
from .line_files import (
    first_words_could_be_labels,
    is_fasttext,
    read_labelled_lines,
    read_plain_lines,
    starts_with_labels,
)
from .typed_tables import read_parquet, read_xlsx

SUFFIX_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".conll", ".conllu", ".iob", ".iob2", ".bio"), "conll"),
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".txt": "text",
}

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')


def detect_format(file: DataFile, options: ReadOptions) -> str:
    """A file's format, by its content and then its name. "text" if nothing shows it to be more."""
    by_name = SUFFIX_FORMATS.get(file.suffix, "text")
    if options.input_format:
        return options.input_format
    if not file.first_bytes:
        return "text"
    if file.first_bytes.startswith(b"PAR1"):
        return "parquet"
    if file.first_bytes.startswith(b"PK\3\4"):
        return "xlsx"
    if file.first_bytes.startswith(b"\xd0\xcf\x11\xe0"):
        raise LaSAError(f"{file.name} is an old .xls workbook, or one with a password. Save it as .xlsx or CSV.")
    if options.delimiter or options.quoting:
        return "csv"
    if by_name not in ("csv", "text") or not "".join(file.head).strip():
        return by_name
    if _JSON_START.match("\n".join(file.head)):
        return "json"
    if file.suffix != ".csv" and looks_like_conll(file):
        return "conll"
    if by_name == "text" and is_fasttext(file):
        return "labelled-lines"
    return "csv" if by_name == "csv" or looks_delimited(file) else "text"


def is_surely_conll(file: DataFile) -> bool:
    return SUFFIX_FORMATS.get(file.suffix) == "conll" or looks_like_conll(file, surely=True)


def read_file(path: StrPath, options: ReadOptions, known: Schema | None, needs_labels: bool) -> Table:
    """Open a file as a table. `known` is what a model, or the training split, leads one to expect."""
    file = DataFile(path, options.encoding)
    form = detect_format(file, options)
    if not file.first_bytes or (form not in ("parquet", "xlsx") and not any(map(str.strip, file.head))):
        raise LaSAError(f"{file.name} is empty.")
    if form == "conll" and not (needs_labels or options.input_format or is_surely_conll(file)):
        raise LaSAError(
            f"{file.name} could hold a text to a line, or a word and its tag. "
            "Pass `input_format='text'` or `input_format='conll'`."
        )
    # A text to predict on can happen to begin with a label, so there one is not enough.
    unmarked = form == "text" and not options.input_format
    if unmarked and known and starts_with_labels(file, known.labels, least=1 if needs_labels else 2):
        if not needs_labels:
            raise LaSAError(
                f"{file.name}: the lines begin with the model's labels, which could be part of the texts. "
                "Pass `input_format='text'` or `input_format='labelled-lines'`."
            )
        form = "labelled-lines"
    elif form == "text" and needs_labels:
        if not (unmarked and first_words_could_be_labels(file)):
            raise LaSAError(
                f"{file.name} reads as plain text, without labels. If each line begins with its label, pass "
                "`input_format='labelled-lines'`; if it is a table, name its `delimiter`."
            )
        form = "labelled-lines"
    expected = options.named_columns + (known.texts + known.label if known else ())
    texts = (options.text,) if options.text else known.texts if known else ()
    header = bool(options.header)
    table = {
        "csv": lambda: read_delimited(file, options, expected),
        "xlsx": lambda: read_xlsx(file, options, expected),
        "json": lambda: read_json(file, texts),
        "parquet": lambda: read_parquet(file),
        "conll": lambda: read_conll(file, header),
        "labelled-lines": lambda: read_labelled_lines(file, header),
        "text": lambda: read_plain_lines(file, header),
    }[form]()
    table.cautions += file.cautions
    return table
