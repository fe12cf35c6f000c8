"""Reading, using and checking term lists. Importing this loads neither torch nor Transformers."""

from .loading import to_term_list

__all__ = ["to_term_list"]
