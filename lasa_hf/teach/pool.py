"""A first classifier and each text's neighbours as the teacher. Alone, the classifier would teach its own mistakes."""

from itertools import compress

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from ..core.whole_text_lasa import encode_and_mark
from ..data.rows import Example, answers_of, column
from ..data.splitting import copies_in
from ..tasks.labelling import LabellingTask
from ..train.calibration import target_matrix
from ..train.fit import Run
from ..train.neighbours import SHARE, Neighbours
from ..train.none_of_these import add_none
from ..train.recipes.few_labels.schedule import sharpness
from ..train.recipes.few_labels.vectors import read_vectors
from ..train.start import output_layer
from .soft_labels import soft_row

# Chosen on validation splits. Soft scores spread further than sure ones.
_SOFTENING, _MEANS_SOFTENING = 0.5, 0.7
_LESSER_SHARE = 0.75
# Times the share of mistakes, the variance that they give to the logarithms of the classes' sizes.
_SIZE_NOISE, _MOST_EVENING, _EVENING_ROUNDS = 0.3, 0.7, 20
# Spreading corrects mistakes, so its labels may be this much sharper than the first model's.
_SHARPER = 1.2
_POWERS = torch.logspace(0, 4, 25, base=2)
_WEIGHT = 1 / 3


@torch.no_grad()
def labelled_by_neighbours(first: Run, texts: list[str]) -> list[Example]:
    """The texts with soft labels, without those that belong to no label."""
    task, given = first.task, first.plan.rows
    assert isinstance(task, LabellingTask)
    vectors, logits = _read(first, task, column(given, "text") + texts)
    known = target_matrix(list(map(task.to_target, answers_of(given))), len(task.labels))
    neighbours, count = Neighbours(vectors), len(given)

    def spread(sure: Tensor, guessed: Tensor, share: float = SHARE) -> Tensor:
        return neighbours.spread(torch.cat([sure, guessed]), share, count)[count:]

    kept = torch.ones(len(texts), dtype=torch.bool)
    if hasattr(first.model.config, "none_of"):
        familiar = logits[count:].logsumexp(1, keepdim=True).sigmoid()
        kept = spread(torch.ones(count, 1), familiar, _LESSER_SHARE)[:, 0] >= 0.5
    if not kept.any():
        return []
    if task.has_one_class:
        favour = torch.zeros(len(task.labels))
        sureness = _sureness(_SHARPER * logits[count:][kept])
        evidence = _settled(spread(known, (_SOFTENING * logits[count:]).softmax(1))[kept], sureness)
        # Once more, from the classes' means over the whole pool, which a few odd rows no longer skew.
        centred = normalize(vectors - vectors.mean(0))
        means = normalize(known.T @ centred[:count] + evidence.softmax(1).T @ centred[count:][kept])
        guessed = (_MEANS_SOFTENING * sharpness(task) * centred[count:] @ means.T).softmax(1)
        evidence = _settled(spread(known, guessed)[kept], sureness)
    else:
        # The saved bias favours recall. With the prior once more, the scores are chances, as in training.
        favour = -first.recipe.prior
        evidence = spread(known, (logits[count:] - favour).sigmoid(), _LESSER_SHARE).logit(1e-6)
    rows = zip(compress(texts, kept), evidence.numpy(), map(task.answer, evidence + favour), strict=True)
    return [soft_row(task, text, each) | {"label": label, "weight": _WEIGHT} for text, each, label in rows]


def _settled(scores: Tensor, sureness: float) -> Tensor:
    """Logits that are so sure on average. The classes' sizes are evened out, as far as mistakes could explain them."""
    logits = scores.clamp(min=1e-12).log()
    logits *= min(_POWERS, key=lambda power: abs(_sureness(power * logits) - sureness))
    unevenness = float(logits.softmax(1).mean(0).clamp(min=1e-6).log().var())
    shift = torch.zeros(logits.shape[1])
    for _ in range(_EVENING_ROUNDS):
        shift -= (logits + shift).softmax(1).mean(0).clamp(min=1e-6).log()
    return logits + shift * min(_SIZE_NOISE * (1 - sureness) / max(unevenness, 1e-6), _MOST_EVENING)


def _sureness(logits: Tensor) -> float:
    return float(logits.softmax(1).amax(1).mean())


def _read(first: Run, task: LabellingTask, texts: list[str]) -> tuple[Tensor, Tensor]:
    """Vectors, and logits that are calibrated and know "none of these", as far as that takes no further fit."""
    output = output_layer(first.model)
    if first.plan.recipe.takes_steps and first.recipe.estimates_itself(first.has_long_texts):
        with first.predicting() as reader:
            first.recipe.estimate(reader, copies_in(task, first.plan.rows))
    add_none(first)
    with first.predicting() as reader:
        rows, are_cut = encode_and_mark(reader.tokenizer, [texts])
        vectors = read_vectors(reader, rows)
        logits = vectors @ output.weight.cpu().float().T + output.bias.cpu().float()
        if long := list(compress(texts, are_cut)):
            logits[torch.tensor(are_cut)] = torch.from_numpy(np.stack(task.logits(reader, [long])))
    return vectors[:, -reader.config.hidden_size :], logits
