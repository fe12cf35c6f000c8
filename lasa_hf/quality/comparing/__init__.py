"""Does LaSA help on this data?"""

from .comparison import compare

__all__ = ["compare"]
