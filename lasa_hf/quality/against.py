"""Two models side by side on the same rows."""

from collections import Counter
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np

from ..common.messages import counted
from ..data.rows import TEXT_KEYS
from ..tasks.encoding import joined
from .intervals import LEVEL, row_shares, sign_test, swap_test
from .scored import Scored

OUTCOMES = BROKEN, FIXED, CHANGED = "broken", "fixed", "changed"
# In standard deviations of the labels. A number that moves less, as between a model and its export, has not changed.
_LEAST_MOVE = 0.01


def side_by_side(new: Scored, old: Scored, name: str) -> dict[str, Any]:
    """How `new` differs from `old`, which is called `name`."""
    gains = dict(sorted(_gains(new, old), key=lambda each: -abs(each[1])))
    changed = [_changed_row(new, old, row, gain) for row, gain in gains.items()]
    counts = Counter(row["outcome"] for row in changed)
    metric = next(iter(new.scores["metrics"])) if new.task.has_classes else "rmse"
    if new.task.has_one_class:
        p_value = sign_test(counts[FIXED], counts[BROKEN])
    else:
        p_value = swap_test(_terms(new), _terms(old), sorted(gains))
    return {
        "model": name,
        "metrics": old.scores["metrics"],
        "interval": old.scores["interval"],
        "metric": metric,
        "difference": new.scores["metrics"][metric] - old.scores["metrics"][metric],
        FIXED: counts[FIXED],
        BROKEN: counts[BROKEN],
        "p_value": p_value,
        "classes": _class_changes(new.scores["classes"], old.scores["classes"]),
        "changed_rows": sorted(changed, key=lambda row: OUTCOMES.index(row["outcome"])),
    }


def _gains(new: Scored, old: Scored) -> Iterator[tuple[int, float]]:
    """Each row whose answer changed, with how much less wrong it is now."""
    if not new.task.has_classes:
        true, after, before = map(np.asarray, (new.true, new.predicted, old.predicted))
        for row in np.flatnonzero(abs(after - before) > _LEAST_MOVE * true.std()).tolist():
            yield row, abs(before[row] - true[row]) - abs(after[row] - true[row])
        return
    (hits, sizes), (hits_before, sizes_before) = _terms(new), _terms(old)
    gains = ((sizes_before - hits_before) - (sizes - hits)).tolist()
    for row, (wanted, given), (wanted_before, given_before) in zip(count(), new.claims, old.claims):
        # One model may have numbers for the other's names.
        if gains[row] or (given != given_before and wanted == wanted_before):
            yield row, gains[row]


def _terms(scored: Scored) -> np.ndarray:
    """The rows' parts in the numerator and the denominator of the metric that is tested."""
    if scored.task.has_classes:
        return np.stack(row_shares(scored.task, scored.true, scored.predicted))
    return np.stack([np.subtract(scored.true, scored.predicted) ** 2, np.ones(len(scored.rows))])


def _changed_row(new: Scored, old: Scored, at: int, gain: float) -> dict[str, Any]:
    row = new.rows[at]
    return {
        "outcome": FIXED if gain > 0 else BROKEN if gain < 0 else CHANGED,
        "place": row["place"],
        **{key: joined(row[key]) for key in TEXT_KEYS if key in row},
        "label": new.as_given(row["text"], row["label"]),
        "before": old.as_given(old.rows[at]["text"], old.predicted[at]),
        "after": new.as_given(row["text"], new.predicted[at]),
    }


def _class_changes(new: dict[str, Any], old: dict[str, Any]) -> dict[str, dict[str, float]]:
    """Each label's F1, the largest fall first."""
    f1 = {name: [side.get(name, {"f1": 0.0})["f1"] for side in (old, new)] for name in new | old}
    changes = {
        name: {"before": before, "after": after, "change": after - before} for name, (before, after) in f1.items()
    }
    return dict(sorted(changes.items(), key=lambda item: item[1]["change"]))


def verdict(against: dict[str, Any]) -> str:
    metric, difference, p_value = against["metric"], against["difference"], against["p_value"]
    if p_value >= round(1 - LEVEL, 9):
        outcome = "These rows show no difference beyond chance"
    else:
        outcome = f"This model is {'better' if (difference > 0) != (metric == 'rmse') else 'worse'}"
    return (
        f"{outcome}: {counted(against[FIXED], 'row')} fixed and {against[BROKEN]:,} broken, "
        f"{metric} {difference:+.4g}, p = {p_value:.2g}."
    )


def answers_in_words(row: dict[str, Any]) -> list[str]:
    """A changed row's `label`, `before` and `after`, without the entities that all three have."""
    answers = [row[key] for key in ("label", "before", "after")]
    if not any(isinstance(answer, list) and answer and isinstance(answer[0], dict) for answer in answers):
        return list(map(in_words, answers))
    marks = [{tuple(each.values()): f"{each['text']} ({each['label']})" for each in answer} for answer in answers]
    return [in_words([words for key, words in own.items() if not all(key in each for each in marks)]) for own in marks]


def in_words(answer: Any) -> str:
    if isinstance(answer, list):
        return "; ".join(map(str, answer)) or "(none)"
    return f"{answer:g}" if isinstance(answer, float) else str(answer)
