"""What a list can do without a model's help: its matches alone, or before a model's entities."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...core.decoding_lasa import Entity
from ...core.term_list_lasa import TermList
from ...core.term_search_lasa import TermMatch
from ...tasks.encoding import joined
from ...tasks.tags import OUTSIDE, tags_of, word_starts
from ...tasks.within_text import WithinTextTask


class Rules:
    """A list with the tuning that the training rows allow: whether case has to agree, and which label a match gets."""

    def __init__(self, terms: TermList, task: WithinTextTask, texts: Sequence[Any], answers: Sequence[Any]):
        self._terms, self._task = terms, task
        self._namesakes = {label.casefold(): label for label in task.entity_types}
        self._right: Counter[tuple[tuple[str, ...], str]] = Counter()
        self._matched: Counter[tuple[str, ...]] = Counter()
        for text, answer in zip(texts, answers, strict=True):
            labels = {entity[:2]: entity.label for entity in self._entities(text, answer)}
            for match in terms.find(joined(text)):
                self._matched[match.types] += 1
                self._right[match.types, labels.get(match[:2], "")] += 1
        scores = {}
        for self._needs_case in (False, True):
            scores[self._needs_case] = task.score(answers, self.answers(texts))["metrics"]["entity_f1"]
        self._needs_case = max(scores, key=scores.__getitem__)

    def answers(self, texts: Sequence[Any], of_model: Sequence[Any] | None = None) -> list[Any]:
        """The matches, with those of a model's entities that overlap none."""
        answers = []
        for row, text in enumerate(texts):
            found = self._matches(text)
            ends = [entity.end for entity in found]
            for entity in self._entities(text, of_model[row]) if of_model else ():
                following = bisect_right(ends, entity.start)
                if following == len(ends) or found[following].start >= entity.end:
                    found.append(entity)
            answers.append(_as_answer(text, sorted(found)))
        return answers

    def _entities(self, text: Any, answer: Any) -> list[Entity]:
        return [Entity(each["start"], each["end"], each["label"]) for each in self._task.entities_in(text, answer)]

    def _matches(self, text: Any) -> list[Entity]:
        found = self._terms.find(joined(text))
        if not isinstance(text, str):  # Only whole words can be tagged.
            starts = set(word_starts(text))
            found = [match for match in found if match.start in starts and match.end + 1 in starts]
        return [Entity(*match[:2], label) for match in found if (label := self._label(match))]

    def _label(self, match: TermMatch) -> str | None:
        """Of the labels named like its types, or mostly given to such matches, the one that was right most often."""
        if not (types := match.cased_types if self._needs_case else match.types):
            return None
        right = {label: self._right[match.types, label] for label in sorted(self._namesakes.values())}
        named = {self._namesakes.get(name.casefold()) for name in types}
        possible = [label for label in right if label in named or 2 * right[label] > self._matched[match.types]]
        return max(possible, key=right.__getitem__, default=None)


def _as_answer(text: Any, entities: Sequence[Entity]) -> list[Any]:
    if isinstance(text, str):
        return [{"start": start, "end": end, "label": label} for start, end, label, _ in entities]
    starts, tags = word_starts(text), [OUTSIDE] * len(text)
    for start, end, label, _ in entities:
        first, stop = bisect_right(starts, start) - 1, bisect_right(starts, end)
        tags[first:stop] = tags_of(label, stop - first)
    return tags
