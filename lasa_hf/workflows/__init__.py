"""Whole jobs, as plain functions. The command line calls these."""

from ..comparing import compare
from ..explaining import explain, rank_phrases
from ..inference.evaluation import evaluate
from ..inference.exporting import export
from ..inference.prediction import predict
from ..pretraining.adapting import pretrain
from ..training.initialize import init_checkpoint
from ..training.train import train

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
