"""From logits to answers: a text's labels, scored as Transformers' `pipeline` does, or its entities.

This needs no torch or Transformers, so that an export can use it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import regex

from .backend_lasa import UNSPACED
from .errors_lasa import LaSAError
from .term_edges_lasa import FOOTNOTE
from .windows_lasa import EMOJI, Window


@dataclass(frozen=True)
class Choice:
    """How many labels to list beside the answer, below which confidence to give none, and what an entity needs."""

    top_k: int | None = None
    abstain_below: float | None = None
    threshold: float | None = None

    def __post_init__(self) -> None:
        count, least = self.top_k, self.abstain_below
        if count is not None and (isinstance(count, bool) or not isinstance(count, Integral) or count < 1):
            raise LaSAError(f"`top_k` has to be a whole number of at least 1, not {count!r}.")
        if least is not None and (isinstance(least, bool) or not isinstance(least, Real) or not 0 <= least <= 1):
            raise LaSAError(f"`abstain_below` has to be a probability from 0 to 1, not {least!r}.")
        if self.threshold is not None:
            check_threshold(self.threshold)


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def least_certainty(scores: np.ndarray) -> float:
    """The confidence in a set of labels: that of the label whose presence or absence is the most in doubt."""
    return float(np.maximum(scores, 1 - scores).min())


def one_label(
    logits: np.ndarray, labels: Sequence[str], choice: Choice, familiarity: float | None = None
) -> dict[str, Any]:
    """`familiarity` is the chance that the text has any of the labels, if the model can tell."""
    scores = softmax(logits)
    best = int(scores.argmax())
    result = {"label": labels[best], "score": float(scores[best])}
    confidence = float(scores[best])
    if familiarity is not None and choice.abstain_below is not None:
        result["confidence"] = confidence = confidence * familiarity
    return _with_choice(result, scores, labels, choice, confidence, withheld=["label"])


def several_labels(logits: np.ndarray, labels: Sequence[str], choice: Choice) -> dict[str, Any]:
    scores = sigmoid(logits)
    chosen = sorted((pair for pair in zip(scores.tolist(), labels, strict=True) if pair[0] > 0.5), reverse=True)
    result = {"label": [label for _, label in chosen], "score": [score for score, _ in chosen]}
    return _with_choice(result, scores, labels, choice, least_certainty(scores), withheld=["label", "score"])


def _with_choice(
    result: dict[str, Any],
    scores: np.ndarray,
    labels: Sequence[str],
    choice: Choice,
    confidence: float,
    withheld: list[str],
) -> dict[str, Any]:
    if choice.abstain_below is not None:
        abstained = confidence < float(choice.abstain_below)
        result |= dict.fromkeys(withheld if abstained else ()) | {"abstained": abstained}
    if choice.top_k is not None:
        likeliest = np.argsort(-scores, kind="stable")[: choice.top_k]
        result["top_k"] = [{"label": labels[at], "score": float(scores[at])} for at in likeliest]
    return result


# How far entities may share text, from the least: not at all, one within another, or crossing and coinciding too.
OVERLAPS = ("none", "nested", "any")
DEFAULT_THRESHOLD = 0.3

# A span that crosses a better one is most often that entity with a wrong boundary, so it has to be likelier than not.
_CROSSING_THRESHOLD = 0.5
# Rivals are looked for in blocks of this many characters, which keeps a long text's cost linear.
_BLOCK = 64
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"), ("（", "）"))
_CONTENT = regex.compile(r"[\p{L}\p{N}\p{Sc}\p{So}]")
_IN_WORD = rf"[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]"
_WITHIN_WORD = regex.compile(rf"(?<={_IN_WORD}){_IN_WORD}", regex.VERSION1)
_EMOJI_RUN = rf"(?:[\s\p{{Cf}}\p{{Variation_Selector}}]*+{EMOJI.pattern}[\s\p{{Cf}}\p{{Variation_Selector}}]*+)*+"
_FIRST_EMOJI, _LAST_EMOJI = (regex.compile(_EMOJI_RUN, regex.VERSION1 | way) for way in (0, regex.REVERSE))
_MARKS = regex.compile(r"\p{M}{0,30}")

Offsets = Sequence[Sequence[int]]


class Entity(NamedTuple):
    """`text[start:end]` is a `label`."""

    start: int
    end: int
    label: str
    score: float = 1.0


def check_threshold(threshold: object, name: str = "threshold") -> None:
    if not isinstance(threshold, float) or not 0 < threshold < 1:
        raise LaSAError(f"`{name}` has to be a number between 0 and 1, not {threshold!r}.")


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    """A range without the spaces at its ends, which some tokenizers count into a piece."""
    visible = text[start:end].lstrip()
    start = end - len(visible)
    return start, start + len(visible.rstrip())


def piece_range(text: str, start: int, end: int) -> tuple[int, int]:
    """What pieces stand for: no spaces, but the accents and vowel signs after them, which a tokenizer may strip."""
    start, end = trim(text, start, end)
    return start, _MARKS.match(text, end).end() if start < end else end


def splits_word(text: str, start: int, end: int) -> bool:
    """Whether either end lies between two letters or digits, in a script that parts its words with spaces."""
    return any(_WITHIN_WORD.match(text, place) and not FOOTNOTE.match(text, place) for place in (start, end))


def without_emoji(text: str, start: int, end: int) -> tuple[int, int]:
    """A range without the emoji at its ends, if it has more. To an encoder they are unknown words, as names are."""
    first, last = _FIRST_EMOJI.match(text, start, end).end(), _LAST_EMOJI.match(text, start, end).start()
    return (first, last) if first < last else (start, end)


def is_fragment(surface: str) -> bool:
    """Whether this is punctuation alone, as `-`, or leaves a bracket unpaired, as `Na (`."""
    return not _CONTENT.search(surface) or any(surface.count(a) != surface.count(b) for a, b in _BRACKETS)


def find_candidates(
    logits: np.ndarray,
    text: str,
    offsets: Offsets,
    id2label: Mapping[int, str],
    threshold: float = DEFAULT_THRESHOLD,
    whole_words: bool = True,
) -> list[Entity]:
    """The spans of one row that score above `threshold` and could be entities. They may still conflict.

    Args:
        logits: `(length, max_entity_length, types)`. Anything past the last of `offsets` is taken for padding.
        offsets: Each piece's range in `text`; an empty one for special tokens and padding.
        whole_words: Whether to leave out spans that begin or end inside a word, and the emoji beside words.
    """
    check_threshold(threshold)
    found = np.nonzero(logits[: len(offsets)] > math.log(threshold / (1 - threshold)))
    scores = 1 / (1 + np.exp(-logits[found].astype(np.float64)))
    candidates = []
    for first, further, label, score in zip(*(column.tolist() for column in (*found, scores)), strict=True):
        if first + further >= len(offsets):
            continue
        (start, first_end), (last_start, end) = offsets[first], offsets[first + further]
        if start == first_end or last_start == end:
            continue
        start, end = piece_range(text, int(start), int(end))
        if whole_words:
            start, end = without_emoji(text, start, end)
        if not is_fragment(text[start:end]) and not (whole_words and splits_word(text, start, end)):
            candidates.append(Entity(start, end, id2label[label], score))
    return candidates


def window_candidates(
    window: Window, logits: np.ndarray, text: str, config: Any, threshold: float | None = None
) -> list[Entity]:
    """The candidates that a window of `text` answers for, by a config's settings. Padding has to be on the right."""
    threshold = config.entity_threshold if threshold is None else threshold
    found = find_candidates(logits, text, window.offsets, config.id2label, threshold, config.whole_words)
    return [entity for entity in found if window.answers_for(entity.start, entity.end)]


def overlap_between(one: Entity, other: Entity) -> str:
    """The first of `OVERLAPS` under which both can stand."""
    if one.end <= other.start or other.end <= one.start:
        return "none"
    same_range = (one.start, one.end) == (other.start, other.end)
    return "any" if same_range or (one.start - other.start) * (one.end - other.end) > 0 else "nested"


def select_entities(candidates: Iterable[Entity], overlap: str) -> list[Entity]:
    """Keep candidates from the best down, each once, unless they overlap a kept one by more than `overlap` allows.

    They may come from several windows of one text. The result is in reading order, an outer entity before its inner.
    """
    allowed = set(OVERLAPS[: OVERLAPS.index(overlap) + 1])
    kept: dict[tuple[int, int, str], Entity] = {}
    by_block: defaultdict[int, list[Entity]] = defaultdict(list)
    for entity in sorted(candidates, key=lambda entity: (-entity.score, entity)):
        blocks = range(entity.start // _BLOCK, (entity.end - 1) // _BLOCK + 1)
        needs = {overlap_between(entity, rival) for block in blocks for rival in by_block[block]}
        if entity[:3] in kept or not needs <= allowed or ("any" in needs and entity.score <= _CROSSING_THRESHOLD):
            continue
        kept[entity[:3]] = entity
        for block in blocks:
            by_block[block].append(entity)
    return sorted(kept.values(), key=lambda entity: (entity.start, -entity.end, entity.label))


def as_results(text: str, entities: Iterable[Entity]) -> list[dict[str, Any]]:
    return [
        {"label": label, "score": score, "text": text[start:end], "start": start, "end": end}
        for start, end, label, score in entities
    ]
