"""Sharing a prediction among its spans, by sampled Shapley values.

The spans are unmasked one at a time, and each is credited with the change in the model's output. That takes in every
path to the logits, the first token's too, and the credits add up to the whole change.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from .masking import MaskedText, WindowedText

# More orders cost more, and were hardly more faithful: see benchmarks/faithfulness.py.
ORDER_PAIRS = 1


class Attribution(NamedTuple):
    """For each label: the whole text's logit, the evidence with every span masked, and what each span adds to it."""

    logits: Tensor
    baseline: Tensor
    contributions: Tensor


def attribute(text: MaskedText | WindowedText, order_pairs: int = ORDER_PAIRS) -> Attribution:
    count = len(text.places)
    # A generator of its own makes explanations repeatable, and leaves the caller's random numbers alone.
    generator = torch.Generator().manual_seed(0)
    turns = torch.stack([torch.randperm(count, generator=generator) for _ in range(order_pairs)])
    # With each order also reversed, two spans that work together share their credit equally.
    turns = torch.cat([turns, count - 1 - turns])
    logits = text.logits_by_step(turns).double()
    steps = text.task.evidence(logits.flatten(0, 1)).view_as(logits)
    gains = steps.diff(dim=1)[torch.arange(len(turns)).unsqueeze(1), turns]
    return Attribution(logits[0, -1], steps[0, 0], gains.mean(0))
