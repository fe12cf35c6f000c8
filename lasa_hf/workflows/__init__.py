"""Whole jobs, as plain functions. The command line calls these."""

from .evaluation import evaluate
from .initialize import init_checkpoint
from .prediction import predict
from .training import train

__all__ = ["evaluate", "init_checkpoint", "predict", "train"]
