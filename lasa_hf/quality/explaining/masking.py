"""Running a model on one text with some of its pieces masked."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
import regex
import torch
from torch import Tensor

from ...core.errors_lasa import LaSAError
from ...core.tokenization_lasa import LaSATokenizer
from ...core.whole_text_lasa import encode_and_mark, placed_fitting_windows, shortened_pair, takes_windows
from ...core.windows_lasa import input_rows, merge_windows, window_length
from ...core.words_lasa import skip_blank
from ...predict.backends.base import Backend
from ...tasks.whole_text import WholeTextTask

# The model reads a text twice for each span, so the time grows with the square of the length.
MOST_PIECES = 512
# In windows it grows with the length alone, and this takes minutes.
MOST_WINDOWED_PIECES = 20_000

# Uncased tokenizers drop these, and they still belong to the letter before them.
_MARKS = regex.compile(r"[\p{M}\u200d]*")


class Place(NamedTuple):
    """Where a span is: in text 0 or 1 of a pair, from character `start` up to `end`."""

    side: int
    start: int
    end: int


def explainable_task(backend: Backend) -> WholeTextTask:
    if not isinstance(backend.full_tokenizer, LaSATokenizer):
        raise LaSAError("Explanations are made of spans, so they need a LaSA model and its LaSATokenizer.")
    if not isinstance(backend.task, WholeTextTask):
        raise LaSAError("This model tags words or entities. Explanations are for a whole text's label or score.")
    if backend.full_tokenizer.mask_token_id is None:
        raise LaSAError("Explanations mask spans, and this tokenizer has no `mask_token`.")
    return backend.task


class MaskedText:
    """A text or a pair as the model reads it. Row `i` of `span_pieces` marks the pieces of the span at `places[i]`."""

    def __init__(self, backend: Backend, texts: tuple[str, ...]):
        tokenizer = backend.full_tokenizer
        self.backend, self.task, self.texts = backend, explainable_task(backend), texts
        kept = shortened_pair(tokenizer, texts) if len(texts) == 2 else texts
        columns = [[text] for text in kept]
        encoded = tokenizer(*columns, truncation=True, max_length=tokenizer.model_max_length)
        (self.inputs,) = input_rows(tokenizer, encoded)
        span_ids = torch.tensor(self.inputs["span_ids"])
        if len(span_ids) > MOST_PIECES:
            raise LaSAError(
                f"The text has {len(span_ids):,} pieces, and explanations take up to {MOST_PIECES}. Shorten it."
            )
        self.truncated = len(span_ids) == tokenizer.model_max_length and encode_and_mark(tokenizer, columns)[1][0]
        self.span_pieces = span_ids == torch.arange(1, int(span_ids.max()) + 1).unsqueeze(1)

        sides, offsets = encoded.encodings[0].sequence_ids, encoded.encodings[0].offsets
        self.places: list[Place] = []
        for marked in self.span_pieces:
            pieces = marked.nonzero().flatten().tolist()
            side = sides[pieces[0]]
            shift = len(texts[side]) - len(kept[side]) if tokenizer.truncation_side == "left" else 0
            self._add_place(texts[side], side, offsets[pieces[0]][0] + shift, offsets[pieces[-1]][1] + shift)

    def _add_place(self, text: str, side: int, start: int, end: int) -> None:
        end = _MARKS.match(text, end).end()
        if self.places and self.places[-1].side == side:
            start = max(start, self.places[-1].end)
        start = min(skip_blank(text, start), max(start, end))
        self.places.append(Place(side, start, start + len(text[start:end].rstrip())))

    def logits_without_pieces(self, masked: Tensor) -> Tensor:
        """The logits for each row of `masked`, which has a flag for each piece. Positions and spans stay."""
        # A list's match would still tell the model what kind of thing is behind the mask.
        blanks = {"input_ids": self.backend.full_tokenizer.mask_token_id, "term_ids": 0}
        names = [name for name in blanks if name in self.inputs]
        columns = (torch.where(masked, blanks[name], torch.tensor(self.inputs[name])).tolist() for name in names)
        rows = [self.inputs | dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        return torch.from_numpy(np.stack(self.backend.logits(rows)))

    def logits_without_spans(self, masked: Tensor) -> Tensor:
        """The same with a flag for each span."""
        return self.logits_without_pieces(masked.float() @ self.span_pieces.float() > 0)

    def logits_by_step(self, turns: Tensor) -> Tensor:
        """`(orders, spans + 1, labels)`, as the spans are unmasked. Each row of `turns` gives each span its turn."""
        count = len(self.places)
        masked = (turns.unsqueeze(1) >= torch.arange(count + 1).unsqueeze(1)).flatten(0, 1)
        distinct, index = masked.unique(dim=0, return_inverse=True) if count else (masked[:1], masked.sum(1))
        return self.logits_without_spans(distinct)[index].unflatten(0, (len(turns), count + 1))


class WindowedText:
    """A long text as the model reads it. Unmasking a span changes only the windows that hold it."""

    truncated = False

    def __init__(self, backend: Backend, text: str):
        self.task, self.texts, tokenizer, pieces = explainable_task(backend), (text,), backend.full_tokenizer, 0
        self.places: list[Place] = []
        # Each with the numbers that its spans have among `places`.
        self._windows: list[tuple[MaskedText, list[int]]] = []
        for shift, part, row in placed_fitting_windows(tokenizer, text, window_length(tokenizer) or 0):
            if (pieces := pieces + len(row["input_ids"])) > MOST_WINDOWED_PIECES:
                raise LaSAError(f"Explanations take texts of up to {MOST_WINDOWED_PIECES:,} pieces. Shorten this one.")
            window, covered = MaskedText(backend, (part,)), self.places[-1].end if self.places else 0
            numbers = [self._number(shift + start, shift + end, covered) for _, start, end in window.places]
            self._windows.append((window, numbers))

    def _number(self, start: int, end: int, covered: int) -> int:
        """Where windows overlap, the earlier one's spans stand for the later one's."""
        if self.places and end <= covered:
            return max(0, bisect_right(self.places, start, key=lambda place: place.start) - 1)
        self.places.append(Place(0, min(skip_blank(self.texts[0], max(start, covered)), end), end))
        return len(self.places) - 1

    def logits_by_step(self, turns: Tensor) -> Tensor:
        # For each order and turn, the windows that change, and their logits from then on.
        changes: list[list[list[tuple[int, np.ndarray]]]] = [[[] for _ in range(len(row) + 1)] for row in turns]
        for at, (window, numbers) in enumerate(self._windows):
            own, ranking = turns[:, numbers].sort(stable=True)
            steps = window.logits_by_step(ranking.argsort()).numpy()
            for order, own_turns, logits in zip(changes, own.tolist(), steps, strict=True):
                for turn, row in zip([-1, *own_turns], logits, strict=True):
                    order[turn + 1].append((at, row))
        merged = []
        for order in changes:
            current = np.stack([row for _, row in order[0]])
            for changed in order:
                for at, row in changed:
                    current[at] = row
                merged.append(merge_windows(current, self.task.problem_type))
        return torch.from_numpy(np.stack(merged)).unflatten(0, (len(turns), -1))


def masked_text(backend: Backend, texts: tuple[str, ...]) -> MaskedText | WindowedText:
    tokenizer = backend.full_tokenizer
    if takes_windows(tokenizer, texts) and encode_and_mark(tokenizer, [list(texts)])[1][0]:
        return WindowedText(backend, texts[0])
    return MaskedText(backend, texts)
