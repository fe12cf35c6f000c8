"""Each row's prediction from all the others, on the frozen encoder and in closed form."""

import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor, nn

from ...calibration import fit_scale
from .vectors import Points

_KERNEL_SHARPNESS = 1.5
_RIDGE = 0.1
# Fine-tuning widens the margins of unseen rows more than those of its own. Measured on validation splits.
_AFTER_TUNING = 0.8
# A row that is left out leaves its class one short while the rival classes stay whole, which costs about three times
# as much as if all were smaller. Measured on validation splits, as is the gain from fine-tuning.
_SHORTFALL_POWER, _TUNING_GAIN = 1.5, 1.1


def leave_one_out(points: Points, copies: list[int]) -> tuple[Tensor, float]:
    """Calibrated logits for the rows among the points by kernel ridge regression, and the margin that goes with them.

    A fine-tuned model is about as well calibrated when its training rows have that `margin`: both fit those rows
    closely, and treat an unseen one by its likeness to them.
    """
    # A row's copies would give its label away, so they are left out with it.
    count, first = len(copies), dict[tuple[int, ...], int]()
    texts = enumerate(points.rows[count:], count)
    places = torch.tensor([*copies, *(first.setdefault(tuple(row["input_ids"]), place) for place, row in texts)])
    distinct, place_of = places.unique(return_inverse=True)
    targets = torch.zeros(len(distinct), points.targets.shape[1]).index_add(0, place_of, points.targets)
    targets = nn.functional.normalize(targets, p=1, dim=1)
    vectors = points.vectors[distinct]
    vectors = nn.functional.normalize(vectors - vectors.mean(0), dim=1)

    kernel = (_KERNEL_SHARPNESS * (vectors @ vectors.T - 1)).exp().double()
    centred = targets - 1 / targets.shape[1]
    # Features with this kernel. Half the ridge goes on its diagonal, which keeps them defined and halves residuals.
    features = torch.linalg.cholesky(kernel + _RIDGE / 2 * torch.eye(len(kernel))).numpy()
    # With any `scoring`, the stored results are the predictions.
    ridge = RidgeCV([_RIDGE / 2], fit_intercept=False, scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit(features, centred.double().numpy())
    unseen = torch.from_numpy(ridge.cv_results_[..., 0]).float()[place_of[:count]]
    seen = (2 * torch.from_numpy(ridge.predict(features)).float() - centred)[place_of[:count]]
    true = points.targets[:count]
    scale = fit_scale(10 * unseen, true, torch.zeros(true.shape[1])) * 10
    return scale * unseen, _AFTER_TUNING * scale * margin(seen, true)


def expected_gain(points: Points, copies: list[int], logits: Tensor) -> float:
    """How many times as good the fine-tuned model's odds should be as those of these logits."""
    labels, count = points.targets.argmax(1), len(copies)
    sizes = points.targets[[*set(copies), *range(count, len(labels))]].sum(0).clamp(min=2)
    wrong = sizes[labels[:count][logits.argmax(1) != labels[:count]]]
    return _TUNING_GAIN * float((wrong / (wrong - 1)).log().mean().nan_to_num().exp()) ** _SHORTFALL_POWER


def margin(logits: Tensor, targets: Tensor) -> float:
    """How far the right label's logit lies above the mean one, on average."""
    return float(((logits * targets).sum(1) - logits.mean(1)).mean())
