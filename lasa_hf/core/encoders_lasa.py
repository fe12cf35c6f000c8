"""What LaSA needs to know about a plain encoder: whether it is usable, its positions, and its tokenizer's casing."""

import inspect
from typing import Any

import torch
from transformers import (
    CONFIG_MAPPING,
    MODEL_MAPPING,
    AutoConfig,
    AutoModel,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.models.auto.tokenization_auto import get_tokenizer_config
from transformers.utils import logging

from .errors_lasa import LaSAError
from .files_lasa import StrPath
from .table_lasa import TableConfig

logger = logging.get_logger("transformers.lasa")

# Packing is wrong without an error where it is not exact, so a name goes here only with a test that it is.
PACKABLE = frozenset({"bert", "distilbert", "electra", "modernbert", "roberta", "xlm-roberta"})
TESTED = PACKABLE | {"deberta-v2", "mpnet"}

# For an encoder with relative positions whose tokenizer states no length either.
LONGEST_ROW = 8192

DOWNLOAD_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")

_UNUSABLE = {
    "fnet": "it takes no attention mask, so padding would change its results",
    "perceiver": "it yields no vector per token",
}


def load_own_config(name: StrPath, **download: Any) -> PreTrainedConfig:
    """`AutoConfig.from_pretrained`, but without its advice to upgrade or to trust code, where neither would help."""
    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False, **download)
    except ValueError as error:
        settings, _ = PreTrainedConfig.get_config_dict(name, **download)
        if settings.get("model_type") == "model2vec" or "apply_pca" in settings:
            reason = "it is a model2vec table of static word vectors, with no Transformer encoder to fine-tune"
        elif "auto_map" in settings and str(settings.get("model_type")) not in CONFIG_MAPPING:
            reason = "its architecture is custom code, which LaSA does not run, as a checkpoint could not carry it"
        else:
            raise
        raise LaSAError(f"LaSA cannot use {name}: {reason}. Tested encoders: {', '.join(sorted(TESTED))}.") from error


def check_encoder(config: PreTrainedConfig) -> None:
    """Refuse an architecture that LaSA cannot sit on, with the reason."""
    name = config.model_type
    if name == TableConfig.model_type:
        return
    if name in ("lasa", "lasa-entities"):
        raise LaSAError("This is a LaSA checkpoint already. Load it with `from_pretrained`.")
    if getattr(config, "is_encoder_decoder", False):
        reason = "it is an encoder-decoder model"
    elif getattr(config, "is_decoder", False):
        reason = "it is set up as a decoder (`is_decoder=True`), so its first token cannot see the text"
    elif name not in MODEL_FOR_MASKED_LM_MAPPING_NAMES and _attends_both_ways(config):
        reason = "it is a decoder's architecture made bidirectional, which LaSA does not support"
    elif name not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        reason = "it is not a bidirectional text encoder"
    else:
        reason = _UNUSABLE.get(name, "")
    if reason:
        raise LaSAError(f"LaSA cannot use a {name!r} model: {reason}. Tested encoders: {', '.join(sorted(TESTED))}.")
    if name not in TESTED:
        logger.warning_once(f"LaSA is untested on {name!r} encoders. Check that padding leaves your logits unchanged.")


def _attends_both_ways(config: PreTrainedConfig) -> bool:
    return bool(getattr(config, "use_bidirectional_attention", False)) or not getattr(config, "is_causal", True)


def without_pooler(config: PreTrainedConfig) -> dict[str, bool]:
    """The arguments that build an encoder without its pooler, whose unused weights would fail DDP."""
    parameters = inspect.signature(MODEL_MAPPING[type(config)].__init__).parameters
    return {"add_pooling_layer": False} if "add_pooling_layer" in parameters else {}


def build_encoder(config: PreTrainedConfig) -> PreTrainedModel:
    # The default dtype is the one that the head is being built in; the encoder's config may name another.
    return AutoModel.from_config(config, dtype=torch.get_default_dtype(), **without_pooler(config))


def position_padding_index(encoder: PreTrainedModel) -> int | None:
    """The index after which positions start in RoBERTa and its like; `None` where they start at 0."""
    table = getattr(getattr(encoder, "embeddings", None), "position_embeddings", None)
    return getattr(table, "padding_idx", None)


def position_limit(config: PreTrainedConfig, padding_index: int | None) -> int | None:
    """The most pieces in a row. DeBERTa with relative positions alone has no limit."""
    positions = getattr(config, "max_position_embeddings", None)
    if positions is None or not getattr(config, "position_biased_input", True):
        return None
    return positions if padding_index is None else positions - padding_index - 1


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
