"""Whole jobs, as plain functions. The command line calls these."""

from ..comparing import compare
from ..explaining import explain, rank_phrases
from ..inference.evaluation import evaluate
from ..inference.exporting import export
from ..inference.prediction import predict
from ..inference.suggesting import suggest_terms
from ..pretraining.adapting import pretrain
from ..reviewing import review
from ..training.initialize import init_checkpoint
from ..training.train import train
from .trained_model import TrainedModel, load

__all__ = [
    "TrainedModel",
    "compare",
    "evaluate",
    "explain",
    "export",
    "init_checkpoint",
    "load",
    "predict",
    "pretrain",
    "rank_phrases",
    "review",
    "suggest_terms",
    "train",
]
