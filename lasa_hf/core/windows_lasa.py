"""Reading a long text whole, in parts like the rows that a model was trained on.

A model that has only seen sentences misses much in a page of them. A tagger or an entity model reads `passages`, as
overlapping `Window`s of tokens. A classifier reads `placed_windows`, and `merge_windows` joins their logits. The
two end a sentence by different rules, and saved models rely on both.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
import regex

from .errors_lasa import LaSAError
from .term_edges_lasa import without_footnotes

# What the tokenizer gets at once, at over a hundred bytes of memory a character.
_LONGEST = 20_000
# Where no sentence ends, passages overlap by twice this.
_MARGIN = 80
_SHORTEST_WHOLE = 200

# A cut that is missed costs little, and one inside "St. Louis" or "Yahoo! Music" an entity.
_SENTENCE_END = regex.compile(
    r"""(?: (?<! \b\p{Lu}\p{Ll}{0,3} | \b\p{Lu}[ ] | \.\p{L} | \bvs? ) \. | (?<! \b\p{Lu}\p{L}{0,20} ) [!?] )
        [)\]"'”’»]{0,3} \s++ (?= [(\["'“‘„«¿¡]{0,3} [ ]? [\p{Lu}\p{Lo}] )
      | [。！？।؟] [」』”]? \s*+
      | \n [^\S\n]{0,80} \n \s*+""",
    regex.VERBOSE,
)
_LAST_SPACE = regex.compile(r"\s", regex.REVERSE)


class Passage(NamedTuple):
    """`text[start:stop]` is read, and the answers for `text[own_start:own_stop]` are taken from it."""

    start: int
    stop: int
    own_start: int
    own_stop: int


def usual_length(texts: Sequence[str]) -> int:
    """In characters. A few long documents among many short rows hold most of what is learned, so length weighs."""
    lengths = sorted(map(len, texts))
    remaining = sum(lengths) / 2
    for length in lengths:
        if (remaining := remaining - length) <= 0:
            return max(1, min(length, _LONGEST // 2))
    return 1


def passages(text: str, usual: int) -> Iterator[Passage]:
    """Whole sentences, as many as fit the `usual` length. A text that is not much longer than that stays whole."""
    if len(text) <= max(_SHORTEST_WHOLE, 3 * usual // 2):
        yield Passage(0, len(text), 0, len(text))
        return
    start = stop = 0
    for end in (*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)):
        if end - start > usual and stop > start:
            yield from _overlapping(text, start, stop, usual)
            start = stop
        stop = end
    if stop > start:
        yield from _overlapping(text, start, stop, usual)


def _overlapping(text: str, first: int, last: int, usual: int) -> Iterator[Passage]:
    longest = min(max(5 * _MARGIN, 3 * usual), _LONGEST)
    start = own_start = first
    while last - start > longest:
        stop = _at_space(text, start + longest)
        own_stop = _at_space(text, stop - _MARGIN)
        yield Passage(start, stop, own_start, own_stop)
        start, own_start = _at_space(text, own_stop - _MARGIN), own_stop
    yield Passage(start, last, own_start, last)


# Among a tokenizer's saved settings: the usual length of a training text. Without it, only a huge text is cut.
TEXT_LENGTH = "usual_text_length"
# Among them too: whether no training entity ran over one of the `item_ends`.
SEPARATE_ITEMS = "separate_items"
# And whether none held an emoji.
SKIP_EMOJI = "skip_emoji"

EMOJI = regex.compile(
    r"(?:[[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]--[©®™]][\u200d\ufe0f]*+)", regex.VERSION1
)
_ITEM_WORDS = 4

_BATCH_CHARACTERS = 1 << 15
_LONGEST_WHOLE = 1 << 20

Text = str | list[str]


def item_ends(text: str) -> list[int]:
    """The line ends that are not those of wrapped text: around the short lines of a list, or after a heading."""
    lines = text.split("\n")
    is_open = [bool(line.strip()) and line.rstrip()[-1] not in ".,;:!?-\xad" for line in lines]
    sizes = [len(line.split(maxsplit=_ITEM_WORDS)) for line in lines]
    is_item = [*(size <= _ITEM_WORDS and is_open[at] for at, size in enumerate(sizes)), False]
    # Whether a line and the next are in a list. Two single words alone may be one wrapped name.
    in_list = [
        is_item[at] and is_item[at + 1] and (min(sizes[at : at + 2]) > 1 or is_item[at - 1] or is_item[at + 2])
        for at in range(len(lines))
    ]
    # A line of the most words may as well begin the text that follows.
    ends_list = [in_list[at - 1] and size < _ITEM_WORDS for at, size in enumerate(sizes)]
    return [
        after - 1
        for at, after in enumerate(accumulate(len(line) + 1 for line in lines[:-1]))
        if is_open[at] and (any(in_list[at : at + 2]) or ends_list[at] or not (sizes[at + 1] or at + 2 == len(lines)))
    ]


def _as_read(tokenizer: Any, text: str, breaks: Sequence[int]) -> str:
    """At the same offsets. An encoder takes a footnote mark for part of its word, and most cannot see a line's end."""
    if tokenizer.init_kwargs.get(SKIP_EMOJI) and not text.isascii() and EMOJI.search(text):
        # It would take an emoji, too, for an unknown word of the name beside it. Those of listed terms stay.
        terms = getattr(tokenizer, "terms", None)
        listed = {at for match in (terms.find(text) if terms else ()) for at in range(match.start, match.end)}
        text = EMOJI.sub(lambda emoji: emoji[0] if emoji.start() in listed else " " * len(emoji[0]), text)
    return without_footnotes(";".join(text[start + 1 : end] for start, end in pairwise([-1, *breaks, len(text)])))


class Window(NamedTuple):
    """A part of text number `row`. Windows overlap, and each piece is `owned` where it has the most context.

    `offsets` are into the whole text, or into its words joined by spaces, and are `(0, 0)` for special tokens.
    `cuts` are the offsets at which it begins or ends in the middle of a sentence. No entity runs over the `breaks`.
    """

    row: int
    inputs: dict[str, Any]
    offsets: list[tuple[int, int]]
    owned: list[int]
    cuts: tuple[int, ...] = ()
    breaks: tuple[int, ...] = ()

    def answers_for(self, start: int, end: int) -> bool:
        """Whether to believe this window about a range: it owns some of it, and has read past both its ends."""
        if not self.owned or end <= self.offsets[self.owned[0]][0] or start >= self.offsets[self.owned[-1]][1]:
            return False
        return start not in self.cuts and end not in self.cuts and not any(start < at < end for at in self.breaks)


def input_rows(tokenizer: Any, encoded: Any) -> list[dict[str, Any]]:
    names = [name for name in tokenizer.model_input_names if name in encoded]
    return [dict(zip(names, row, strict=True)) for row in zip(*(encoded[name] for name in names), strict=True)]


def window_batches(tokenizer: Any, texts: Sequence[Text]) -> Iterator[list[Window]]:
    """The windows of running texts and of lists of words, in order, a bounded number at a time.

    The tokenizer has to truncate on the right, or they come last first.
    """
    usual = tokenizer.init_kwargs.get(TEXT_LENGTH)
    batch: list[tuple[int, Text, Passage]] = []
    size = 0
    for row, text in enumerate(texts):
        length = len(text) if isinstance(text, str) else sum(map(len, text)) + len(text)
        aim = usual or (_BATCH_CHARACTERS if length > _LONGEST_WHOLE else None)
        for passage in passages(text, aim) if aim and isinstance(text, str) else [Passage(0, length, 0, length)]:
            if batch and (size >= _BATCH_CHARACTERS or type(text) is not type(batch[0][1])):
                yield _encode(tokenizer, batch)
                batch, size = [], 0
            batch.append((row, text[passage.start : passage.stop], passage))
            size += passage.stop - passage.start
    if batch:
        yield _encode(tokenizer, batch)


def _encode(tokenizer: Any, batch: list[tuple[int, Text, Passage]]) -> list[Window]:
    margin = (tokenizer.model_max_length - tokenizer.num_special_tokens_to_add()) // 8
    pre_split = not isinstance(batch[0][1], str)
    separates = not pre_split and tokenizer.init_kwargs.get(SEPARATE_ITEMS)
    texts: list[Any] = [text for _, text, _ in batch]
    breaks = [item_ends(text) if separates and "\n" in text else [] for text in texts]
    encoded = tokenizer(
        [text or [""] for text in texts] if pre_split else list(map(_as_read, repeat(tokenizer), texts, breaks)),
        is_split_into_words=pre_split,
        truncation=True,
        max_length=tokenizer.model_max_length,
        stride=2 * margin,
        return_overflowing_tokens=True,
    )
    owners = [-1, *encoded["overflow_to_sample_mapping"], -1]
    windows = []
    for index, (inputs, encoding) in enumerate(zip(input_rows(tokenizer, encoded), encoded.encodings, strict=True)):
        before, owner, after = owners[index : index + 3]
        row, text, passage = batch[owner]
        if pre_split and owner != before:
            word_starts = list(accumulate((len(word) + 1 for word in text), initial=0))
        pieces = [position for position, side in enumerate(encoding.sequence_ids) if side is not None]
        words, within, offsets = encoding.word_ids, encoding.offsets, [(0, 0)] * len(encoding)
        for position in pieces:
            shift = word_starts[words[position]] if pre_split else passage.start
            offsets[position] = within[position][0] + shift, within[position][1] + shift
        owned = pieces[margin * (before == owner) : len(pieces) - margin * (after == owner)]
        if passage[:2] != passage[2:]:
            owned = [position for position in owned if passage.own_start <= offsets[position][0] < passage.own_stop]
        cuts = []
        if owned and owned[0] != pieces[0]:
            cuts.append(offsets[pieces[0]][0])
        if owned and owned[-1] != pieces[-1]:
            cuts.append(offsets[pieces[-1]][1])
        inner = (passage.start + at for at in breaks[owner] if within[pieces[0]][0] <= at < within[pieces[-1]][1])
        windows.append(Window(row, inputs, offsets, owned, tuple(cuts), tuple(inner) if pieces else ()))
    return windows


# Among a tokenizer's saved settings: the characters in a window. Without it, a long text is cut off.
WINDOW_LENGTH = "window_length"

# Less than this is an abbreviation or a heading, and goes with what follows.
_SHORTEST = 16
_LONGEST_SENTENCE = 300
_SHORTEST_PART = 100
# A window counts if its likeliest label leads the others by this share of the surest window's lead.
_LEAST_LEAD = 0.6

# Unlike for entities, a wrong cut costs little and a missed one dilutes a topic.
_WINDOW_END = regex.compile(r"""[.!?…][)\]"'”’»]{0,3}\s++|[。！？।؟][」』”]?\s*+|\n\s*+""")


def window_length(tokenizer: Any) -> int | None:
    length = tokenizer.init_kwargs.get(WINDOW_LENGTH)
    if length is not None and (type(length) is not int or length < 1):
        raise LaSAError(
            f'"{WINDOW_LENGTH}" in tokenizer_config.json has to be a number of characters, not {length!r}.'
        )
    return length


def placed_windows(text: str, length: int) -> Iterator[tuple[int, str]]:
    """Whole sentences, as many as fit `length` characters, with their start. One that runs on is read in parts."""
    start = stop = 0
    for end in (*(match.end() for match in _WINDOW_END.finditer(text)), len(text)):
        if end - start > length and stop - start >= _SHORTEST and len(text) - stop >= _SHORTEST:
            yield from _parts(*_stripped(start, text[start:stop]), length)
            start = stop
        stop = end
    yield from _parts(*_stripped(start, text[start:]), length)


def _parts(place: int, sentence: str, length: int) -> Iterator[tuple[int, str]]:
    """They overlap by half."""
    start, size = 0, max(length, _SHORTEST_PART)
    while len(sentence) > max(_LONGEST_SENTENCE, size) and len(sentence) - start > size:
        if (part := sentence[start : _at_space(sentence, start + size, size // 4)]).strip():
            yield _stripped(place + start, part)
        start = _at_space(sentence, start + size // 2, size // 4)
    if sentence[start:].strip():
        yield _stripped(place + start, sentence[start:])


def _stripped(start: int, part: str) -> tuple[int, str]:
    return start + len(part) - len(part.lstrip()), part.strip()


def halves(window: str) -> list[str]:
    """For a window that has too many pieces all the same."""
    middle = _at_space(window, len(window) // 2, len(window) // 4)
    return [window[:middle], window[middle:]]


def _at_space(text: str, place: int, reach: int = _MARGIN // 2) -> int:
    space = _LAST_SPACE.search(text, place - reach, place)
    return space.end() if space else place


def merge_windows(logits: np.ndarray, problem_type: str | None) -> np.ndarray:
    """A text's logits from a row for each of its windows."""
    if problem_type == "multi_label_classification":
        return logits.max(0)
    leads = logits.max(1) - logits.mean(1)
    if not leads.max() > 0:  # As for a regression, which has one output.
        return logits.mean(0)
    # A plain mean would drown one telling sentence, and a maximum would let one outvote twenty.
    weights = np.maximum(leads / leads.max() - _LEAST_LEAD, 0)
    return weights @ logits / weights.sum()
