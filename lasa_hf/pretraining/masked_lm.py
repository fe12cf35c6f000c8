"""Loading a masked language model, and running its head apart from its encoder."""

import warnings
from typing import Any

from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, PreTrainedConfig, PreTrainedModel

from ..core.encoders_lasa import DOWNLOAD_ARGUMENTS
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath

# The modules that turn the encoder's vectors into logits, in order. A test compares each with the model's `forward`.
_HEADS = {
    "bert": ("cls",),
    "deberta-v2": ("cls",),
    "distilbert": ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
    "electra": ("generator_predictions", "generator_lm_head"),
    "modernbert": ("head", "decoder"),
    "mpnet": ("lm_head",),
    "roberta": ("lm_head",),
    "xlm-roberta": ("lm_head",),
}


def check_architecture(config: PreTrainedConfig) -> None:
    if config.model_type == "lasa":
        raise LaSAError("This is a LaSA checkpoint. Adapt the plain encoder first, and then put LaSA on the result.")
    if config.model_type not in _HEADS or getattr(config, "is_decoder", False):
        raise LaSAError(f"Span pre-training takes these encoders: {', '.join(_HEADS)}. Not {config.model_type!r}.")


def vocabulary_logits(masked_lm: PreTrainedModel, vectors: Tensor) -> Tensor:
    if hasattr(masked_lm, "lm_predictions"):  # DeBERTa with `legacy=False`.
        return masked_lm.lm_predictions(vectors, masked_lm.get_input_embeddings())
    for name in _HEADS[masked_lm.config.model_type]:
        vectors = getattr(masked_lm, name)(vectors)
    return vectors


def load_masked_lm(name: StrPath, **kwargs: Any) -> PreTrainedModel:
    kwargs["trust_remote_code"] = False
    download = {key: value for key, value in kwargs.items() if key in DOWNLOAD_ARGUMENTS}
    check_architecture(AutoConfig.from_pretrained(name, trust_remote_code=False, **download))
    model, loading = AutoModelForMaskedLM.from_pretrained(name, output_loading_info=True, **kwargs)
    missing, prefix = set(loading["missing_keys"]), f"{model.base_model_prefix}."
    if missing >= {prefix + key for key, _ in model.base_model.named_parameters()}:
        raise LaSAError(f"{name} holds none of the weights of a {model.config.model_type!r} encoder.")
    if any(not key.startswith(prefix) for key in missing):
        warnings.warn(
            f"{name} has no trained masked-LM head, so that starts from noise. The losses will start high, and a "
            "short run can leave the encoder worse than it was.",
            stacklevel=3,
        )
    return model


def restore_pooler(masked_lm: PreTrainedModel, name: StrPath, **download: Any) -> None:
    """Give back the trained pooler that a masked LM leaves out, since BERT's stock classifier starts from it."""
    if not hasattr(masked_lm.base_model, "pooler"):
        return
    original, loading = AutoModel.from_pretrained(name, dtype=masked_lm.dtype, output_loading_info=True, **download)
    if not any(key.startswith("pooler.") for key in loading["missing_keys"]):
        masked_lm.base_model.pooler = original.pooler
