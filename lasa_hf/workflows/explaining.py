"""A released import path."""

from ..explaining import explain, rank_phrases

__all__ = ["explain", "rank_phrases"]
