"""Scores for labelled rows from classifiers that did not see their labels.

A model repeats the labels that it was trained on, wrong ones too, and its last layers have learnt them as well.
"""

import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...common.messages import logger
from ...core.checkpoint_lasa import is_hub_name
from ...core.errors_lasa import LaSAError
from ...predict.backends.torch import TorchBackend
from ...predict.loading import load_config, load_own_tokenizer, load_whole

# A label looks wrong if another answer is this many times as likely, since about nine labels in ten are right.
LEAST_ODDS = 9

_FOLDS = 5
_INVERSE_PENALTY = 10
# Other rows cannot speak for a label that hardly any of them has.
_LEAST_ROWS = 3


def untrained_encoder(backend: TorchBackend) -> tuple[TorchBackend, float]:
    """The encoder that a model began from, and the depth to read it at. Nothing is downloaded."""
    name, cached = getattr(backend.config, "encoder_name", ""), {"local_files_only": True}
    if is_hub_name(name):
        with suppress(LaSAError):
            tokenizer = load_own_tokenizer(name, load_config(name, **cached), **cached)
            tokenizer.model_max_length = min(tokenizer.model_max_length, backend.tokenizer.model_max_length)
            encoder = load_whole(name, None, **cached).to(backend.model.device)
            return replace(backend, model=encoder, tokenizer=tokenizer), 1.0
    logger.info("The encoder that this model began from is not in the Hub's cache, so its own middle layer stands in.")
    return backend, 0.5


def held_out_scores(vectors: np.ndarray, targets: np.ndarray, one_class: bool) -> np.ndarray:
    """Cross-validated probabilities. `targets` has a 0 or 1 for each row and label."""
    centred = vectors - vectors.mean(0)
    scaled = centred / max(np.sqrt(centred.var(0).sum()), 1e-6)
    if one_class:
        return _cross_validated(scaled, targets)
    return np.stack([_cross_validated(scaled, np.stack([1 - given, given], 1))[:, 1] for given in targets.T], 1)


def _cross_validated(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    scores, classes = targets.copy(), targets.argmax(1)
    common = np.flatnonzero(targets.sum(0) >= _LEAST_ROWS)
    if len(common) > 1:
        # Dealt out class by class, so that each fold leaves rows of every class to learn from.
        rows = np.concatenate([np.flatnonzero(classes == number) for number in common])
        folds = PredefinedSplit(np.arange(len(rows)) % _FOLDS)
        classifier = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced")
        with warnings.catch_warnings(action="ignore"):  # A fit that is nearly converged ranks as well.
            found = cross_val_predict(classifier, vectors[rows], classes[rows], cv=folds, method="predict_proba")
        scores[np.ix_(rows, common)] = found
    return scores


def odds_against(probabilities: np.ndarray, targets: np.ndarray, one_class: bool) -> np.ndarray:
    """How many times as likely as the given answer the best other one is."""
    if one_class:
        given, other = (probabilities * targets).sum(1), (probabilities * (1 - targets)).max(1)
    else:
        given = 1 - (other := np.abs(probabilities - targets).max(1))
    return other / given.clip(min=1e-12)
