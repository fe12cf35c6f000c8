"""The column names that people give to texts and labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..core.words_lasa import normalize

PAIRS = (
    *((f"{stem}1", f"{stem}2") for stem in ("sentence", "text", "question", "sent", "s")),
    *((f"{stem}a", f"{stem}b") for stem in ("sentence", "text")),
    ("text", "textpair"),
    ("premise", "hypothesis"),
    ("question", "sentence"),
    ("question", "passage"),
    ("query", "passage"),
    ("1string", "2string"),
)


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


SURE_TEXTS = _names("text sentence tokens words")
LIKELY_TEXTS = _names(
    "review reviewtext comment commenttext content body message tweet document description query question utterance "
    "phrase headline title subject abstract input ticket feedback"
)
SURE_LABELS = _names("label labels goldlabel class target nertags")
# Whole numbers under these names can be meant as a scale.
SCALES = _names("score rating stars similarity relatedness relatednessscore grade price")
# Fractions under these names can be codes, such as 1.2.
KINDS = _names("category categories intent topic topics tag tags")
LIKELY_LABELS = SCALES | KINDS | _names("sentiment emotion polarity quality y")
# These say where a text is from, so they are its label only if the user says so.
ORIGINS = _names(
    "source datasource sourcename origin dataset corpus site website url link file filename path author user username "
    "annotator date time timestamp split"
)

KNOWN = SURE_TEXTS | LIKELY_TEXTS | SURE_LABELS | LIKELY_LABELS | {name for pair in PAIRS for name in pair} | {"id"}

_IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|idx|index|uuid|guid)\d*$|^unnamed)|[a-z](ID|Id)$")


def name_key(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", normalize("NFKC", name).casefold()) or name


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.search(name) is not None


def column_name(name: object) -> str:
    """pandas also names columns by numbers, and by a tuple where the header has several levels."""
    return " ".join(filter(None, map(str, name))) if isinstance(name, tuple) else "" if name is None else str(name)


def distinct_names(header: Sequence[str]) -> list[str]:
    """A column without a name goes by its number, and one with a repeated name by both."""
    names = [name or str(number) for number, name in enumerate(header, start=1)]
    while len(uses := Counter(names)) < len(names):
        names = [name if uses[name] == 1 else f"{name} (column {at})" for at, name in enumerate(names, start=1)]
    return names


def given_name(column: str) -> str:
    """A column's name in the file, before `distinct_names`."""
    return re.sub(r" \(column \d+\)$", "", column)


def namesakes(columns: Iterable[str]) -> list[list[str]]:
    """The groups of columns whose names differ by case at most."""
    groups = defaultdict(list)
    for column in columns:
        groups[given_name(column).strip().casefold()].append(column)
    return [group for group in groups.values() if len(group) > 1]
