"""Labelling whole texts, with a ridge regression on their vectors that is fitted anew for each request."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from ...data.descriptions import in_words
from ...data.project import NONE, NONE_NAME, Work
from ...data.rows import AUDIT, GIVEN, REVIEWED
from ...quality.intervals import interval
from ...quality.reviewing.held_out import LEAST_ODDS, odds_against
from ...quality.reviewing.selection import uncertainty
from .groups import find_groups
from .pile import Pile
from .session import SCREENFUL, Json, Session

# Chosen on validation splits.
_RIDGE, _SHARPNESS = 0.5, 8.0
# A ridge falls short of its targets, so a label of several applies from this score on.
_APPLIES = 0.4
_MOST_FITTED, _MOST_GROUPED = 3000, 3000
_LIKELY, _CURVE_POINTS = 5, 8


class QuickModel:
    """`labels` are the ids of its columns. A label's name is one more example of it, so it can be sought at once."""

    def __init__(self, pile: Pile, work: Work, answers: Mapping[int, list[int]]):
        self._pile, self._one_class = pile, work.task.has_one_class
        names = work.labels | ({NONE: NONE_NAME} if self._one_class else {})
        self.labels, self.texts = list(names), pile.embedded(list(answers)[-_MOST_FITTED:])
        words = {label: text for label, name in names.items() if (text := in_words(name))}
        vectors = np.vstack([pile.matrix(self.texts), *map(pile.vector_of, words.values())])
        values = [*(answers[text] or [NONE] for text in self.texts), *([label] for label in words)]
        targets = np.array([[label in value for label in names] for value in values], np.float32)
        self.targets = targets.reshape(len(values), len(names))
        self.counts = self.targets[: len(self.texts)].sum(0)
        # Rows of rare labels weigh more.
        weights = (self.targets / (self.counts + 1)).max(1, initial=1 / (len(values) + 1)) ** 0.5
        self._features = self._with_bias(vectors)
        weighted = self._features.T * (weights * len(weights) / max(weights.sum(), 1e-9))
        self._solved = np.linalg.inv(weighted @ self._features + _RIDGE * np.eye(len(weighted), dtype="f")) @ weighted
        self._weights = self._solved @ self.targets

    def _with_bias(self, vectors: np.ndarray) -> np.ndarray:
        return vectors if self._one_class else np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)

    def _scaled(self, scores: np.ndarray) -> np.ndarray:
        return softmax(_SHARPNESS * scores, axis=1) if self._one_class else expit(_SHARPNESS * (scores - _APPLIES))

    def probabilities(self, texts: list[int]) -> np.ndarray:
        return self._scaled(self._with_bias(self._pile.matrix(texts)) @ self._weights)

    def left_out(self) -> np.ndarray:
        """The probabilities that each of its `texts` would get from all the others."""
        own = (self._features * self._solved.T).sum(1, keepdims=True)
        return self._scaled((self._features @ self._weights - own * self.targets) / (1 - own))[: len(self.texts)]

    def values(self, probabilities: np.ndarray) -> list[list[int]]:
        # A name alone can say which label is nearest, but not whether one applies.
        applies = (probabilities > 0.5) & (self.counts > 0)
        columns: Any = probabilities.argmax(1)[:, None] if self._one_class else map(np.flatnonzero, applies)
        return [[self.labels[column] for column in each if self.labels[column] != NONE] for each in columns]


class Classifying(Session):
    def _model(self, work: Work) -> QuickModel:
        return QuickModel(self.pile, work, work.of(GIVEN, REVIEWED))

    def needs(self, work: Work, texts: list[int]) -> np.ndarray:
        """Uncertainty, and the more so the fewer rows the likeliest label has."""
        if not work.labels:
            return np.ones(len(texts))
        model = self._model(work)
        found = model.probabilities(texts)
        return uncertainty(found, work.task.has_one_class) / (1 + model.counts[found.argmax(1)])

    def suggestions(self, work: Work, texts: list[int]) -> list[Json]:
        if not work.labels:
            return [{} for _ in texts]
        model = self._model(work)
        return _suggested(model, model.probabilities(texts))

    def screenful(self, label: int | None = None) -> Json:
        """The texts that are surest to have a label: by default the one with the fewest rows that has any."""
        work = self.work()
        if not work.labels or not (texts := self.open_texts(work)):
            return {"label": label, "rows": []}
        model = self._model(work)
        found = model.probabilities(texts)
        values = [value or [NONE] for value in model.values(found)]
        counts = dict(zip(model.labels, model.counts, strict=True))
        if label is None:
            label = min({each for value in values for each in value}, key=lambda each: (not each, counts.get(each, 0)))
        sure = found[:, model.labels.index(label)] if label in model.labels else -found.max(1)
        rows = [row for row in np.argsort(-sure) if label in values[row]][:SCREENFUL]
        return {"label": label, "rows": self.rows(work, [texts[row] for row in rows])}

    def groups(self) -> list[Json]:
        work = self.work()
        texts = self.open_texts(work, _MOST_GROUPED)
        found = find_groups([self.pile.texts[text] for text in texts], self.pile.matrix(texts))
        scale = len(self.pile.texts.keys() - work.answers.keys()) / max(1, len(texts))
        return [
            {"phrases": phrases, "size": round(scale * len(rows))}
            | {"rows": self.rows(work, [texts[row] for row in rows[:SCREENFUL]], suggests=False)}
            for phrases, rows in found
        ]

    def quality(self) -> Json:
        work = self.work()
        answers, audit = work.of(GIVEN, REVIEWED), work.of(AUDIT)
        if not (work.labels and answers):
            return {"curve": [], "classes": {}, "wrong": []}
        task = replace(work.task, labels=(*work.labels.values(), *[NONE_NAME] * work.task.has_one_class))

        def named(values: Any) -> list[Any]:
            return list(map(work.named, values))

        model, curve = self._model(work), []
        asked = self.pile.embedded(list(audit), len(audit))
        true = named(audit[text] for text in asked)
        for size in (
            np.unique(np.linspace(0, len(answers), _CURVE_POINTS + 1).round().astype(int))[1:] if asked else ()
        ):
            first = dict(list(answers.items())[:size])
            known = {label: work.labels[label] for value in first.values() for label in value}
            earlier = QuickModel(self.pile, work._replace(labels=known), first) if size < len(answers) else model
            predicted = named(earlier.values(earlier.probabilities(asked)))
            metric, score = next(iter(task.score(true, predicted)["metrics"].items()))
            curve.append(
                {"answers": int(size), "metric": metric, "score": score, "interval": interval(task, true, predicted)}
            )

        # The audit rows are too few to say much of each label, so here every answer is scored by all the others.
        unseen = model.left_out()
        found = named(model.values(np.vstack([unseen, model.probabilities(asked)])))
        classes = task.score(named(answers[text] for text in model.texts) + true, found)["classes"]
        # Correcting audit rows only where the model objects would flatter it, so they are never listed.
        odds = odds_against(unseen, model.targets[: len(unseen)], task.has_one_class)
        doubted = [row for row in np.argsort(-odds) if odds[row] >= LEAST_ODDS]
        doubted = [row for row in doubted if not work.answers[model.texts[row]].is_confirmed][:SCREENFUL]
        rows = self.rows(work, [model.texts[row] for row in doubted], suggests=False)
        wrong = [row | other for row, other in zip(rows, _suggested(model, unseen[doubted]), strict=True)]
        return {"curve": curve, "classes": classes, "wrong": wrong}


def _suggested(model: QuickModel, probabilities: np.ndarray) -> list[Json]:
    return [
        {"suggested": value, "likely": [[model.labels[at], float(row[at])] for at in np.argsort(-row)[:_LIKELY]]}
        for value, row in zip(model.values(probabilities), probabilities, strict=True)
    ]
