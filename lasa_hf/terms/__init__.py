"""Reading, using and checking term lists. None of this loads torch or Transformers."""

from .describing import describe_terms
from .linking import link_terms
from .loading import to_term_list
from .matching import match_terms
from .replacing import set_terms

__all__ = ["describe_terms", "link_terms", "match_terms", "set_terms", "to_term_list"]
