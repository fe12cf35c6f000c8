"""Teaching a classifier how unlike its training rows a text is, without a new layer or output.

A softmax ignores what all logits have in common, so that part is free to hold a text's likeness to the rows.
Abstaining then counts one more class, "none of these", whose logit is 0.
"""

from collections import defaultdict
from itertools import chain, zip_longest

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor

from ..data.rows import answers_of, column
from ..data.splitting import copies_in
from .fit import Run
from .long_texts import ORIGIN
from .recipes.few_labels.vectors import Points
from .start import output_layer

_MOST_ROWS = 1000
_RIDGE = 3.0
# Chosen on validation splits. A typical row's logits rise by `_HEADROOM`, and by `_SLOPE` less for each standard
# deviation of likeness below it. They fall by a share of the best label's usual lead, which tells as much among many.
_HEADROOM, _SLOPE, _SHARE_OF_LEAD = 4.5, 1.5, 0.8
# Rows from one template would otherwise make every other wording foreign.
_LEAST_SPREAD, _LEAST_SPREAD_OF_VARIETY = 0.02, 0.12
_MOST_STRETCH = 4.0


@torch.no_grad()
def add_none(run: Run, are_distinct: bool = False) -> None:
    """Call it after calibrating. A model that trains on keeps what it knew, and comes to know the new rows too."""
    plan, task, config, output = run.plan, run.task, run.model.config, output_layer(run.model)
    knew, kept = vars(config).pop("none_of", None), plan.start.kept_labels
    extends = bool(kept) and knew == list(task.labels[:kept])
    starts = plan.calibrates and not plan.data.are_descriptions
    if not task.has_one_class or len(task.texts) == 2 or not (extends or starts):
        return
    spread = list(range(0, len(run.encoded), -(-len(run.encoded) // _MOST_ROWS)))
    if len(rows := spread if are_distinct else _distinct_rows(run)) < (1 if extends else 2):
        return
    with run.predicting() as reader:
        vectors = Points.read(reader, run.encoded.select(rows).to_list()).vectors
    weight, bias = output.weight.cpu().float(), output.bias.cpu().float()
    logits = vectors @ weight.T + bias
    typical = _HEADROOM - _SHARE_OF_LEAD * (logits.amax(1) - logits.mean(1)).median()
    if starts:
        likeness, unseen = _ridge(vectors, torch.ones(len(rows)))
        variety = float(vectors.var(0).sum() / vectors.square().sum(1).mean())
        slope = _SLOPE / max(float(unseen.std()), _LEAST_SPREAD, _LEAST_SPREAD_OF_VARIETY * variety)
        direction, offset = slope * likeness - weight.mean(0), typical - slope * unseen.median() - bias.mean()
    else:
        lacking = (typical - logits.mean(1)).clamp(min=0)
        direction, unseen = _ridge(vectors, lacking)
        # A ridge falls short of its targets, and further on texts that it has not seen.
        direction *= (lacking @ lacking / (lacking @ unseen).clamp(min=1e-6)).clamp(1, _MOST_STRETCH)
        offset = torch.zeros(())
    output.weight.add_(direction.to(output.weight))
    output.bias.add_(offset.to(output.bias))
    config.none_of = list(task.labels)


def _distinct_rows(run: Run) -> list[int]:
    """Of each label in turn. Copies of a text, and its windows, would vouch for each other."""
    copies = copies_in(run.task, run.plan.rows)
    origins = column(run.fitting, ORIGIN) if run.has_long_texts else range(len(copies))
    one_of_each = {copies[origin]: row for row, origin in enumerate(origins)}
    answers, by_label = answers_of(run.fitting), defaultdict(list)
    for row in np.random.default_rng(0).permutation(list(one_of_each.values())).tolist():
        by_label[answers[row]].append(row)
    return [row for row in chain(*zip_longest(*by_label.values())) if row is not None][:_MOST_ROWS]


def _ridge(vectors: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Weights that give about these targets, and 0 for unrelated vectors; and what each would get if left out."""
    penalty = _RIDGE * float(vectors.square().sum(1).mean())
    # With any `scoring`, the stored results are the predictions.
    ridge = RidgeCV([penalty], fit_intercept=False, scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit(vectors.double().numpy(), targets.double().numpy())
    return torch.from_numpy(ridge.coef_).float().flatten(), torch.from_numpy(ridge.cv_results_).float().flatten()
