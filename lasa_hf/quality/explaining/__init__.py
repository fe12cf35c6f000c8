"""Which spans decided a prediction, and which phrases decide a whole file's."""

from .rankings import rank_phrases
from .texts import explain

__all__ = ["explain", "rank_phrases"]
