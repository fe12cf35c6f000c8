"""Reading texts of any length whole, as a stream of overlapping windows."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .passages_lasa import Passage, passages

# Among a tokenizer's saved settings: the usual length of a training text. Without it, only a huge text is cut.
TEXT_LENGTH = "usual_text_length"

_BATCH_CHARACTERS = 1 << 15
_LONGEST_WHOLE = 1 << 20

Text = str | list[str]


class Window(NamedTuple):
    """A part of text number `row`. Windows overlap, and each piece is `owned` where it has the most context.

    `offsets` are into the whole text, or into its words joined by spaces, and are `(0, 0)` for special tokens.
    `cuts` are the offsets at which it begins or ends in the middle of a sentence.
    """

    row: int
    inputs: dict[str, Any]
    offsets: list[tuple[int, int]]
    owned: list[int]
    cuts: tuple[int, ...] = ()

    def answers_for(self, start: int, end: int) -> bool:
        """Whether to believe this window about a range: it owns some of it, and has read past both its ends."""
        if not self.owned or end <= self.offsets[self.owned[0]][0] or start >= self.offsets[self.owned[-1]][1]:
            return False
        return start not in self.cuts and end not in self.cuts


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
    encoded = tokenizer(
        [text or [""] if pre_split else text for _, text, _ in batch],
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
        windows.append(Window(row, inputs, offsets, owned, tuple(cuts)))
    return windows
