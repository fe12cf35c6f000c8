"""Weights for labels that join a trained output layer. The old ones' stay as they are."""

import math

import torch
from torch import Tensor, nn

from ....data.descriptions import in_words
from ....predict.backends.torch import TorchBackend
from ...start import output_layer
from ..few_labels.label_texts import label_points
from ..few_labels.vectors import Points

_PENALTY = 1e-3
# A typical row's lead over the other labels together, in logits.
_TYPICAL_LEAD = 3.0
# The fit takes a new label for as likely as all the old ones together. This much less, in logits, spares their rows.
_CAUTION = 2.0


def fit_new_labels(reader: TorchBackend, old: int, rows: Points) -> None:
    """A logistic regression for each label after the first `old`, against all that is known of the others."""
    output = output_layer(reader.model)
    weight, bias = (tensor.detach()[:old].cpu().float() for tensor in (output.weight, output.bias))
    task, exclusive = reader.task, reader.task.has_one_class
    words = [in_words(label) for label in task.labels]
    # An old label's name is a text without the new label, even if it says nothing.
    names = {label: [words[at] or (label if at < old else "")] for at, label in enumerate(task.labels)}
    points = rows.plus(label_points(reader, names if len(task.texts) == 1 else {}))
    is_new = points.targets[:, old:].any(1)
    centres = [] if is_new.all() else [points.vectors[~is_new].mean(0)]
    if not centres or not (rows.counts[:old].any() or any(words[:old])):
        centres.append(points.vectors.mean(0) if not is_new.any() else points.vectors[is_new].mean(0))
    typical = _typical_logits(points.vectors @ weight.T + bias, exclusive)
    vectors = torch.cat([points.vectors, *(_nearest_with(typical, weight, bias, at, exclusive) for at in centres)])
    targets = nn.functional.pad(points.targets[:, old:], (0, 0, 0, old * len(centres)))
    # A new class has to beat the old ones. It starts as their mean, since only differences of logits count.
    base_weight, base_bias = (weight.mean(0), bias.mean()) if exclusive else (0 * weight[0], 0 * bias[0])
    rivals = (vectors @ weight.T + bias).amax(1) if exclusive else 0
    added_weight, added_bias = _logistic(vectors, targets, vectors @ base_weight + base_bias - rivals)
    with torch.no_grad():
        output.weight[old:].copy_(base_weight + added_weight)
        output.bias[old:].copy_(base_bias + added_bias - min(math.log(old), _CAUTION))


def _typical_logits(seen: Tensor, exclusive: bool) -> Tensor:
    """Those of a row of each old label, whose rows may not be at hand. No surer than the model was `seen` to be."""
    count = seen.shape[1]
    if not exclusive:
        return (2 * torch.eye(count) - 1) * _TYPICAL_LEAD
    most = float((seen.amax(1) - seen.amin(1)).max())
    return (torch.eye(count) - 1 / count) * min(most, _TYPICAL_LEAD + math.log(count))


def _nearest_with(logits: Tensor, weight: Tensor, bias: Tensor, centre: Tensor, exclusive: bool) -> Tensor:
    """The vectors nearest to `centre` that give these logits."""
    if exclusive:
        weight, bias = weight - weight.mean(0), bias - bias.mean()
    return centre + (logits - weight @ centre - bias) @ torch.linalg.pinv(weight, rtol=1e-3).T


@torch.enable_grad()
def _logistic(vectors: Tensor, targets: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and biases for each column of `targets`, whose ones together count as much as its zeros."""
    centre = vectors.mean(0)
    spread = (vectors - centre).square().sum(1).mean().sqrt().clamp(min=1e-6)
    inputs = (vectors - centre) / spread
    shares = targets / targets.sum(0).clamp(min=1) + (1 - targets) / (1 - targets).sum(0)
    weight = torch.zeros(targets.shape[1], vectors.shape[1], requires_grad=True)
    bias = torch.zeros(targets.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([weight, bias], max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = inputs @ weight.T + bias + offsets.unsqueeze(1)
        value = nn.functional.binary_cross_entropy_with_logits(logits, targets, shares, reduction="sum")
        (value := value + _PENALTY * weight.square().sum()).backward()
        return value

    optimizer.step(loss)
    fitted = weight.detach() / spread
    return fitted, bias.detach() - fitted @ centre
