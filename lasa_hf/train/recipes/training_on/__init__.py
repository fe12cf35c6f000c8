"""Continuing to train a classifier, which keeps its labels and their weights."""

from .recipe import propose

__all__ = ["propose"]
