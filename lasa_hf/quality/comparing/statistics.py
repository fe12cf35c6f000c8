"""How sure a difference between two arms is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats

from ..intervals import LEVEL, sign_test
from .scoring import RowSums

_RESAMPLES = 1000
_WEIGHTS_AT_ONCE = 1 << 22
_QUANTILE = (1 + LEVEL) / 2


def resampled_scores(runs: Sequence[RowSums], resamples: int = _RESAMPLES) -> np.ndarray:
    """`(runs, 1 + resamples)`: each run's score on the rows as they are, and on bootstrap samples that all share."""
    rows = runs[0].terms.shape[0]
    generator, step = np.random.default_rng(0), max(1, _WEIGHTS_AT_ONCE // rows)
    parts = [[run.scores(np.ones((1, rows))) for run in runs]]
    for done in range(0, resamples, step):
        weights = generator.multinomial(rows, np.full(rows, 1 / rows), min(step, resamples - done)).astype(float)
        parts.append([run.scores(weights) for run in runs])
    return np.concatenate(parts, axis=1)


def paired_interval(differences: np.ndarray) -> tuple[float, float] | None:
    """A 95% interval for the mean difference, over seeds and rows, from one arm's `resampled_scores` less another's.

    The spread between seeds holds the seeds' own effect and the noise of each seed on each row. The bootstrap holds
    that noise too, so only the rest of it is added: what the rows do to every seed alike. Each part gets its own
    quantile (Cochran and Cox), since a few seeds tell their spread only roughly.
    """
    seeds = len(differences)
    if seeds < 2:
        return None
    whole, shifts = differences[:, 0], differences[:, 1:] - differences[:, :1]
    of_seeds = whole.var(ddof=1) / seeds
    of_rows = shifts.mean(axis=0).var(ddof=1)
    counted_twice = shifts.var(axis=0, ddof=1).mean() / seeds
    student, normal = stats.t.ppf(_QUANTILE, seeds - 1), stats.norm.ppf(_QUANTILE)
    squared = student**2 * of_seeds + normal**2 * max(0, of_rows - counted_twice)
    # Seeds can agree by luck, which is no reason to be surer than the rows alone allow.
    reach = np.sqrt(max(squared, normal**2 * of_rows))
    return float(whole.mean() - reach), float(whole.mean() + reach)


def mcnemar(true: Sequence[Any], arm: Sequence[Any], baseline: Sequence[Any]) -> dict[str, Any]:
    """McNemar's exact test on one pair of runs: the rows that only one of them gets right."""
    outcomes = [(first == label) - (second == label) for label, first, second in zip(true, arm, baseline, strict=True)]
    wins, losses = outcomes.count(1), outcomes.count(-1)
    return {"wins": wins, "losses": losses, "p": sign_test(wins, losses)}
