"""From a tagger's verdicts on pieces to words and entities."""

from collections.abc import Collection, Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import Any, NamedTuple

import regex

from ..core.backend_lasa import UNSPACED
from ..core.decoding_lasa import is_fragment, piece_range, splits_word, without_emoji
from ..core.term_list_lasa import TermList
from ..core.windows_lasa import TEXT_LENGTH
from .encoding import Tokenizer
from .tags import OUTSIDE, is_entity_tag, tagged_ranges, word_starts

_RUNNING_TOGETHER = regex.compile(rf"[{UNSPACED}]{{2}}")


class Tagged(NamedTuple):
    """A piece or a word, by its character offsets."""

    start: int
    end: int
    tag: str
    score: float


def as_read(tokenizer: Tokenizer, text: str | list[str]) -> tuple[str | list[str], list[int]]:
    """What the model reads for a text, and where each word of a list starts in that.

    A model that `train` made reads words as the running text that they came from, which in Thai has no spaces.
    """
    if isinstance(text, str):
        return text, []
    if not tokenizer.init_kwargs.get(TEXT_LENGTH):
        return text, word_starts(text[:-1])
    spaced = [word if _RUNNING_TOGETHER.match(word[-1:] + after[:1]) else f"{word} " for word, after in pairwise(text)]
    return "".join([*spaced, *text[-1:]]), list(accumulate(map(len, spaced), initial=0))


def running_words(text: str, pieces: Sequence[Tagged], breaks: Collection[int] = ()) -> list[Tagged]:
    """Join pieces into words, each with its first piece's tag. A line end among the `breaks` is in no entity.

    The tokenizer's own words will not do: SentencePiece keeps "York," together.
    """
    words: list[Tagged] = []
    blank = None
    for piece in pieces:
        start, end = piece_range(text, piece.start, piece.end)
        if piece.start in breaks:
            words.append(piece._replace(tag=OUTSIDE))
        elif start == end:
            blank = piece  # A space that is a piece of its own opens the next word.
            continue
        elif words and (start < words[-1].end or splits_word(text, start, start)):
            words[-1] = words[-1]._replace(end=end)
        else:
            words.append((blank or piece)._replace(start=start, end=end))
        blank = None
    return words


def given_words(words: Sequence[str], first_pieces: dict[int, Tagged]) -> list[Tagged]:
    """A tag for each word, with offsets in the words joined by spaces."""
    starts = word_starts(words)
    tagged: list[Tagged] = []
    for index in reversed(range(len(words))):
        # A word that yields no piece must not break the entity around it.
        inside = tagged and tagged[-1].tag.startswith("I-")
        verdict = first_pieces.get(index) or (tagged[-1] if inside else Tagged(0, 0, OUTSIDE, 1.0))
        tagged.append(verdict._replace(start=starts[index], end=starts[index + 1] - 1))
    return tagged[::-1]


def find_entities(text: str, words: Sequence[Tagged]) -> list[dict[str, Any]]:
    """With tags that mark no entities, such as parts of speech, each word is one."""
    ranges = tagged_ranges([word.tag if is_entity_tag(word.tag) else f"B-{word.tag}" for word in words])
    return [
        {
            "label": label,
            "score": fmean(word.score for word in words[first:stop]),
            "text": text[words[first].start : words[stop - 1].end],
            "start": words[first].start,
            "end": words[stop - 1].end,
        }
        for label, first, stop in ranges
    ]


def without_strays(text: str, words: Sequence[Tagged], terms: TermList | None) -> list[Tagged]:
    """The words, with those outside whose entity opens with I-. Most such entities are wrong, unless listed."""
    listed = {match.start for match in terms.find(text)} if terms else set()
    kept = list(words)
    for _, first, stop in tagged_ranges([word.tag for word in words]):
        if words[first].tag.startswith("I-") and words[first].start not in listed:
            kept[first:stop] = (word._replace(tag=OUTSIDE) for word in words[first:stop])
    return kept


def without_fragments(text: str, words: Sequence[Tagged]) -> list[Tagged]:
    """The words, with those outside that would make an entity such as `-` or `Na (`, or add an emoji to one."""
    starts: set[int] = set()
    for entity in find_entities(text, words):
        whole = entity["start"], entity["end"]
        kept = () if is_fragment(entity["text"]) else range(*without_emoji(text, *whole))
        starts |= set(range(*whole)).difference(kept)
    return [word._replace(tag=OUTSIDE) if word.start in starts else word for word in words]
