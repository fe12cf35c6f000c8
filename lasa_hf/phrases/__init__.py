"""Building phrase dictionaries, and the bundled English one."""

from .build import build_dictionary
from .dictionary import english_dictionary

__all__ = ["build_dictionary", "english_dictionary"]
