"""Whole jobs, as plain functions. The command line calls these."""

from ..model import Model as TrainedModel
from ..model import load
from ..predict.prediction import predict
from ..pretraining.adapting import pretrain
from ..quality.comparing import compare
from ..quality.evaluation import evaluate
from ..quality.explaining import explain, rank_phrases
from ..quality.reviewing import review
from ..train.initialize import init_checkpoint
from .distilling import distill
from .exporting import export
from .suggesting import suggest_terms
from .training import train

__all__ = [
    "TrainedModel",
    "compare",
    "distill",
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
