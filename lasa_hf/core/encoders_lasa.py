"""What LaSA needs to know about each encoder architecture."""

import inspect

import torch
from transformers import MODEL_MAPPING, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES
from transformers.utils import logging

from .errors_lasa import LaSAError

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


def check_encoder(config: PreTrainedConfig) -> None:
    """Refuse an architecture that LaSA cannot sit on, with the reason."""
    name = config.model_type
    if name in ("lasa", "lasa-entities"):
        raise LaSAError("This is a LaSA checkpoint already. Load it with `from_pretrained`.")
    if getattr(config, "is_encoder_decoder", False):
        reason = "it is an encoder-decoder model"
    elif getattr(config, "is_decoder", False):
        reason = "it is set up as a decoder (`is_decoder=True`), so its first token cannot see the text"
    elif name not in MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        reason = "it is not a bidirectional text encoder"
    else:
        reason = _UNUSABLE.get(name, "")
    if reason:
        raise LaSAError(f"LaSA cannot use a {name!r} model: {reason}. Tested encoders: {', '.join(sorted(TESTED))}.")
    if name not in TESTED:
        logger.warning_once(f"LaSA is untested on {name!r} encoders. Check that padding leaves your logits unchanged.")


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
