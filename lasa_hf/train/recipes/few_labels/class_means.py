"""An output layer that classifies before any training, and that no label's share of the rows can skew.

In training the bias holds each label's log share, so the weights have no need to learn it (logit adjustment; Menon et
al. 2021). Afterwards it holds a milder prior, which serves both accuracy and the rare labels.
"""

import math

import torch
from torch import Tensor, nn

from ....predict.backends.torch import TorchBackend
from ....tasks import Task
from ...start import output_layer
from .schedule import sharpness
from .vectors import Points

# Low enough that the label takes no probability, and its weights no gradient that Adam would notice.
_ABSENT = -60.0
_UNLIKELY = -10.0


@torch.no_grad()
def start_from_means(reader: TorchBackend, points: Points) -> None:
    """Point each label's weights from the centre of all to its mean. What the spans add starts at zero."""
    task, output, width = reader.task, output_layer(reader.model), reader.config.hidden_size
    means, present = points.class_means()[:, -width:], points.counts > 0
    # An encoder that was not made for similarity gives all texts nearly one direction, which this takes away.
    centre = means[present].mean(0) if task.has_one_class else points.vectors[:, -width:].mean(0)
    weight = nn.functional.normalize(means - centre, dim=1) * present.unsqueeze(1) * sharpness(task) / math.sqrt(width)
    output.weight.zero_()
    output.weight[:, -width:].copy_(weight)
    output.bias.copy_(-weight @ centre)


@torch.no_grad()
def shift_logits(output: nn.Linear, offsets: Tensor) -> None:
    output.bias.add_(offsets.to(output.bias))


def training_prior(task: Task, targets: Tensor) -> Tensor:
    counts = targets.sum(0)
    prior = (counts / counts.max()).log() if task.has_one_class else _log_odds(targets)
    return prior.where(counts > 0, _ABSENT)


def saved_prior(task: Task, targets: Tensor) -> Tensor:
    counts = targets.sum(0)
    if task.has_one_class:
        # Halfway between these shares and even ones, which is best for the mean of accuracy and mean recall.
        return ((counts / counts.mean() + 1) / 2).log().where(counts > 0, _UNLIKELY)
    return _log_odds(targets) / 2


def _log_odds(targets: Tensor) -> Tensor:
    """Of each label, and lower, so that a row needs some likeness to it to reach those odds."""
    return ((targets.sum(0) + 0.5) / (len(targets) + 1)).logit() - 1
