"""A released import path."""

from ..comparing import compare

__all__ = ["compare"]
