"""Loading a plain encoder's tokenizer, with the casing that its vocabulary was made for."""

from typing import Any

from transformers import AutoTokenizer, PreTrainedTokenizerFast
from transformers.models.auto.tokenization_auto import get_tokenizer_config
from transformers.utils import logging

from .encoders_lasa import DOWNLOAD_ARGUMENTS
from .errors_lasa import LaSAError
from .files_lasa import StrPath

logger = logging.get_logger("transformers.lasa")

# Uncased vocabularies have almost no capitalised words, and cased ones a fifth or more.
_CASED_SHARE = 0.05


def load_encoder_tokenizer(name: StrPath, **kwargs: Any) -> PreTrainedTokenizerFast:
    """`AutoTokenizer.from_pretrained`, except that a cased vocabulary is not lower-cased unless someone said so.

    BERT's tokenizer lower-cases by default, and older cased checkpoints such as SpanBERT have no tokenizer config.
    """
    kwargs.setdefault("trust_remote_code", False)
    tokenizer = AutoTokenizer.from_pretrained(name, **kwargs)
    if not tokenizer.is_fast:
        raise LaSAError(
            f"LaSA needs character offsets, and {type(tokenizer).__name__} gives none: it is not a fast tokenizer."
        )
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise LaSAError(f"{name} has no tokenizer files: only special tokens were found.")
    if "do_lower_case" in kwargs or not _lower_cases_a_cased_vocabulary(tokenizer):
        return tokenizer
    download = {key: value for key, value in kwargs.items() if key in DOWNLOAD_ARGUMENTS}
    if "do_lower_case" in get_tokenizer_config(name, **download):
        return tokenizer
    logger.warning(f"{name} has a cased vocabulary and does not say `do_lower_case`, so text keeps its case.")
    return AutoTokenizer.from_pretrained(name, do_lower_case=False, **kwargs)


def _lower_cases_a_cased_vocabulary(tokenizer: PreTrainedTokenizerFast) -> bool:
    if not getattr(tokenizer.backend_tokenizer.normalizer, "lowercase", False):
        return False
    pieces = tokenizer.backend_tokenizer.get_vocab(with_added_tokens=False)
    return sum(piece[:1].isupper() for piece in pieces) > _CASED_SHARE * len(pieces)
