"""What tools put into a table, one file a tool. A dialect is the same in JSON, in CSV and in a list of dicts."""

from ..formats.base import Request
from ..table import Table, check_length
from .base import Dialect
from .doccano import Doccano
from .fasttext import FastTextCells
from .gliner import Gliner
from .label_studio import LabelStudio, LabelStudioFlat
from .listed_texts import ListedTexts
from .nested import with_inner_fields
from .predictions import Predictions
from .prodigy import Prodigy
from .reviews import Reviews
from .spacy import SpacyCats
from .span_rows import SpanRows
from .word_rows import WordRows

# The first to claim a table reads it. Predictions keep the columns of whatever they were made for.
DIALECTS: list[Dialect] = [
    Reviews(),
    SpanRows(),
    Predictions(),
    LabelStudio(),
    LabelStudioFlat(),
    Prodigy(),
    Doccano(),
    Gliner(),
    ListedTexts(),
    SpacyCats(),
    FastTextCells(),
    WordRows(),
]


def in_plain_terms(table: Table, request: Request) -> Table:
    for row in table.sample if request.needs_labels else ():
        for column in table.columns:
            check_length(table, row, column)  # Before every dialect has searched that cell.
    dialect = next((dialect for dialect in DIALECTS if table.sample and dialect.claims(table, request)), None)
    return with_inner_fields(dialect.read(table, request) if dialect else table, request)
