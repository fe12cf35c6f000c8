"""Loading a model, together with what it says about its task."""

from typing import Any

import torch
from transformers import AutoTokenizer, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast

from ..core.configuration_lasa import LaSAConfig
from ..core.encoders_lasa import position_limit, position_padding_index
from ..core.errors_lasa import LaSAError, UnavailableError
from ..core.files_lasa import StrPath
from ..core.modeling_lasa import LaSAModel
from ..tasks import Task, task_of
from .adapters import attach_adapter, base_of, is_adapter, merge_adapter
from .loading import load_config, load_tokenizer, load_weights, load_whole
from .onnx_model import OnnxModel, is_export

# For an encoder with relative positions whose tokenizer states no length either.
_LONGEST_ROW = 8192


def load_trained(name: StrPath, revision: str | None = None) -> tuple[PreTrainedModel, PreTrainedTokenizerFast, Task]:
    config = load_config(name, revision=revision)
    task = task_of(config)
    if task is None:
        raise LaSAError(f"{name} is not trained for a task. Train it with `lasa train`.")
    tokenizer = load_tokenizer(AutoTokenizer.from_pretrained, name, revision=revision)
    if is_export(config):
        return OnnxModel.load(name, config, revision), tokenizer, task
    if is_adapter(config):
        model = merge_adapter(_load_adapted(name, config, task, revision=revision))
    else:
        model = load_whole(name, config, revision=revision)
    limit_length(tokenizer, model)
    return model, tokenizer, task


def _load_adapted(adapter: StrPath, config: PreTrainedConfig, task: Task, **download: Any) -> Any:
    """An adapter on its base. The head that is built here is a placeholder: the adapter holds the trained one."""
    base = base_of(adapter, config)
    try:
        base_config = load_config(base)
    except OSError as error:
        raise UnavailableError(
            f"{adapter} needs the model that it was trained on. {error} If that has moved, change `base` in the "
            "adapter's config.json."
        ) from error
    load_whole(base, base_config)
    on_lasa = isinstance(base_config, LaSAConfig)
    encoder = load_weights(LaSAModel.from_pretrained if on_lasa else LaSAModel.from_encoder_pretrained, base)
    model_class = task.model_class
    weights = encoder.state_dict(prefix=f"{model_class.base_model_prefix}.")
    weights |= model_class._head_class(config).state_dict(prefix="classifier.")
    model = model_class.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)
    return attach_adapter(model, adapter, **download)


def limit_length(tokenizer: PreTrainedTokenizerFast, model: PreTrainedModel) -> None:
    tokenizer.model_max_length = min(tokenizer.model_max_length, length_limit(model) or _LONGEST_ROW)


def length_limit(model: PreTrainedModel) -> int | None:
    encoder = model.base_model.encoder if isinstance(model.config, LaSAConfig) else model.base_model
    return position_limit(encoder.config, position_padding_index(encoder))
