"""A tag for each word: parts of speech, or entities in IOB2."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from ..core.decoding_lasa import softmax
from ..core.errors_lasa import LaSAError
from ..core.windows_lasa import TEXT_LENGTH, window_batches
from .encoding import IGNORED, Encoded, Model, Tensor, Tokenizer, joined, read_windows
from .metrics import ENTITY_METRICS, Measures, measure_claims, measure_classes
from .tagged_words import Tagged, as_read, find_entities, given_words, running_words, without_fragments, without_strays
from .tags import OUTSIDE, continuation, marks_entities, tagged_ranges, tags_of, word_starts
from .within_text import STRICT_TAGS, WithinTextTask


class Tagging(WithinTextTask):
    """A text is a list of words. To predict on, it can also be running text."""

    name = "tagging"
    takes_label_smoothing = True
    architecture = "ForTokenClassification"
    pipeline = "token-classification"

    @cached_property
    def marks_entities(self) -> bool:
        return marks_entities(self.labels)

    @property
    def entity_types(self) -> set[str]:
        return self.classes_in(list(self.labels)) if self.marks_entities else set()

    def classes_in(self, answer: list[str]) -> set[str]:
        return {tag[2:] for tag in answer if tag != OUTSIDE} if self.marks_entities else set(answer)

    def check_head(self, settings: Mapping[str, Any]) -> None:
        head = settings.get("head_type", "cnn-cnn")
        if settings.get("use_first_token") is False or head not in ("cnn-cnn", "attention-max"):
            raise LaSAError(
                "A tagger pools nothing across spans, so it has no `use_first_token`, and its `head_type` is "
                '"cnn-cnn" or "attention-max".'
            )

    def entities_in(self, text: list[str], answer: list[str]) -> list[dict[str, Any]]:
        tagged = given_words(text, {word: Tagged(0, 0, tag, 1.0) for word, tag in enumerate(answer)})
        return find_entities(joined(text), tagged)

    def answer_of(self, text: list[str], entities: list[dict[str, Any]]) -> list[str]:
        tags, starts = [OUTSIDE] * len(text), word_starts(text)
        for entity in entities:
            first, stop = bisect_right(starts, entity["start"]) - 1, bisect_right(starts, entity["end"])
            tags[first:stop] = tags_of(entity["label"], stop - first)
        return tags

    def encode_rows(self, model: Model, texts: Sequence[list[Any]], answers: list[Any], held_out: bool) -> Encoded:
        """Training tags every piece of a word, since in running text the "S" of "U.S." is a word of its own."""
        previous = None
        read, starts = zip(*(as_read(model.tokenizer, words) for words in texts[0]), strict=True)
        # Held-out data can have tags that the model has no output for.
        usable = [self.numbers.keys() >= set(tags) for tags in answers]
        for window in chain.from_iterable(window_batches(model.tokenizer, read)):
            # The loss of a batch without a label is undefined.
            if not (window.owned and usable[window.row]):
                continue
            labels, tags = [IGNORED] * len(window.offsets), answers[window.row]
            for position in window.owned:
                word = bisect_right(starts[window.row], window.offsets[position][0]) - 1
                if (window.row, word) != previous:
                    labels[position] = self.numbers[tags[word]]
                elif not held_out:
                    labels[position] = self.numbers[continuation(tags[word]) if self.marks_entities else tags[word]]
                previous = window.row, word
            yield window.row, window.inputs | {"labels": labels}

    def row_losses(self, logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
        from torch.nn.functional import cross_entropy

        losses = cross_entropy(logits.transpose(1, 2), targets, reduction="none", label_smoothing=smoothing)
        return losses.sum(1) * len(targets) / (targets != IGNORED).sum()

    def collator(self, tokenizer: Tokenizer) -> Any:
        from transformers import DataCollatorForTokenClassification

        return DataCollatorForTokenClassification(tokenizer)

    def decode_evaluation(self, config: Any, logits: Tensor, targets: Any) -> tuple[list[Any], list[Any]]:
        true, predicted = (
            [[self.labels[number] for number in row[kept]] for row, kept in zip(rows, targets != IGNORED, strict=True)]
            for rows in (targets, logits.argmax(2).numpy())
        )
        return true, predicted

    def _tag(self, model: Model, texts: list[Any]) -> list[list[Tagged]]:
        """Tag each word of running texts and of lists of words, however long they are."""
        read, all_starts = zip(*(as_read(model.tokenizer, text) for text in texts), strict=True)
        pieces: list[list[Tagged]] = [[] for _ in texts]
        breaks: list[set[int]] = [set() for _ in texts]
        for window, logits in read_windows(model, read):
            breaks[window.row].update(window.breaks)
            scores, best = softmax(logits).max(1).tolist(), logits.argmax(1).tolist()
            pieces[window.row] += (
                Tagged(*window.offsets[at], self.labels[best[at]], scores[at]) for at in window.owned
            )
        tagged = [
            running_words(text, row, ends)
            if isinstance(text, str)
            else given_words(text, {bisect_right(starts, piece.start) - 1: piece for piece in reversed(row)})
            for text, starts, row, ends in zip(texts, all_starts, pieces, breaks, strict=True)
        ]
        # Other taggers keep the predictions that they were released with.
        if self.marks_entities and model.tokenizer.init_kwargs.get(STRICT_TAGS):
            terms = getattr(model.tokenizer, "terms", None)
            tagged = [without_strays(joined(text), words, terms) for text, words in zip(texts, tagged, strict=True)]
        if self.marks_entities and model.tokenizer.init_kwargs.get(TEXT_LENGTH):
            return list(map(without_fragments, map(joined, texts), tagged))
        return tagged

    def results(self, model: Model, texts: Sequence[list[Any]]) -> list[dict[str, Any]]:
        found = map(find_entities, map(joined, texts[0]), self._tag(model, texts[0]))
        return [{"entities": [each for each in row if each["score"] > (self.threshold or 0)]} for row in found]

    def answers(self, model: Model, texts: Sequence[list[Any]]) -> list[Any]:
        if self.marks_entities:
            return super().answers(model, texts)
        return [[word.tag for word in words] for words in self._tag(model, texts[0])]

    def measure(self, true: Sequence[Any], predicted: Sequence[Any]) -> Measures:
        tags = [list(chain.from_iterable(rows)) for rows in (true, predicted)]
        by_word = measure_classes(self.labels, *tags)
        if not self.marks_entities:
            return by_word
        wanted, given = ([set(tagged_ranges(answer)) for answer in rows] for rows in (true, predicted))
        overall, classes = measure_claims(ENTITY_METRICS, wanted, given)
        types = ((a[2:] or a, b[2:] or b) for a, b in by_word.pairs)
        return Measures(overall | {"accuracy": by_word.overall["accuracy"]}, classes, types)

    def claims(self, metric: str, answer: Any) -> set[tuple[Any, ...]]:
        if metric.startswith("entity_"):
            return set(tagged_ranges(answer))
        return {(tag, position) for position, tag in enumerate(answer)}
