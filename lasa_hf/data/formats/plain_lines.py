"""A text to a line, without labels."""

import re
from itertools import islice, pairwise

from ...common.input_file import InputFile
from ...common.messages import quoted
from ...core.errors_lasa import LaSAError
from ..table import NoLabelsError, Row, Table
from .base import Format, Request, filled_lines
from .labelled_lines import LabelledLines, first_words_could_be_labels, starts_with_labels

_WIDEST_WRAP = 135
_SENTENCE_END = re.compile(r"[.?!] +[A-ZÀ-ÞΑ-ΩА-Я]")


def _check_wrapping(file: InputFile) -> None:
    """Refuse a file in which many full lines stop within a sentence, which the next line goes on with."""
    lines = [line.strip() for line in file.head]
    lengths = sorted(map(len, filter(None, lines)))
    width = lengths[len(lengths) * 9 // 10]
    cut = [
        number
        for number, (line, following) in enumerate(pairwise(lines), start=1)
        if len(line) + len(following.partition(" ")[0]) > 0.85 * width
        and following[:1].islower()
        and (line[-1:].isalnum() or line.endswith((",", "-")))
    ]
    # A list of queries has lower case and no stops either.
    has_sentences = len(_SENTENCE_END.findall(" ".join(lines))) >= max(1, len(cut) / 4)
    if width <= _WIDEST_WRAP and len(cut) >= len(lengths) / 3 and has_sentences:
        raise LaSAError(
            f"{file.name}: its sentences run over line ends, as after line {cut[0]}. To keep them whole, pass "
            "`input_format='paragraphs'` or `input_format='document'`; for a text to a line, `input_format='text'`."
        )


class PlainLines(Format):
    name = "text"
    suffixes = (".txt",)
    trusts_suffix = names_columns = False

    def claims(self, file: InputFile, request: Request) -> bool:
        return True

    def is_sure(self, file: InputFile, request: Request) -> bool:
        return False

    def read(self, file: InputFile, request: Request) -> Table:
        unmarked, known, header = not request.options.input_format, request.known, bool(request.options.header)
        if request.needs_labels:
            has_known_labels = known and starts_with_labels(file, known.labels, least=1)
            if unmarked and (has_known_labels or first_words_could_be_labels(file)):
                return LabelledLines().read(file, request)
            raise NoLabelsError(
                f"{file.name} reads as plain text, without labels: it begins {quoted(next(filled_lines(file))[1])}. "
                "If each line begins with its label, pass `input_format='labelled-lines'`; if it is a table, name its "
                "`delimiter`. Save any other layout as CSV, with the columns 'text' and 'label'."
            )
        # A text to predict on can happen to begin with a label, so there one is not enough.
        if unmarked and known and starts_with_labels(file, known.labels, least=2):
            raise LaSAError(
                f"{file.name}: the lines begin with the model's labels, which could be part of the texts. "
                "Pass `input_format='text'` or `input_format='labelled-lines'`."
            )
        if unmarked:
            _check_wrapping(file)
        column = next(filled_lines(file))[1].strip() if header else "text"
        return Table(
            file.name,
            f"a text to a line, {file.encoding.upper()}",
            [column],
            lambda: (Row(place, {column: line}) for place, line in islice(filled_lines(file), header, None)),
        )
