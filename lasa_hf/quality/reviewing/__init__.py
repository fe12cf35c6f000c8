"""Which rows to label next, and which labels look wrong."""

from .listing import review

__all__ = ["review"]
