"""Whole jobs, as plain functions. The command line calls these."""

from .comparing import compare
from .evaluation import evaluate
from .explaining import explain, rank_phrases
from .exporting import export
from .initialize import init_checkpoint
from .prediction import predict
from .pretraining import pretrain
from .training import train

__all__ = [
    "compare",
    "evaluate",
    "explain",
    "export",
    "init_checkpoint",
    "predict",
    "pretrain",
    "rank_phrases",
    "train",
]
