"""Loading a model, together with what it says about its task."""

import copy
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast

from ..common.hub_names import is_hub_name
from ..core.configuration_lasa import LaSAConfig
from ..core.encoders_lasa import DOWNLOAD_ARGUMENTS, LONGEST_ROW, position_limit, position_padding_index
from ..core.errors_lasa import LaSAError, UnavailableError
from ..core.files_lasa import StrPath
from ..core.modeling_lasa import LaSAModel
from ..tasks import Task, task_of
from .adapters import attach_adapter, base_of, is_adapter, merge_adapter
from .backends.onnx_model import OnnxModel, is_export
from .loading import check_base, load_config, load_own_tokenizer, load_weights, load_whole


def load_trained(name: StrPath, revision: str | None = None) -> tuple[PreTrainedModel, PreTrainedTokenizerFast, Task]:
    config = load_config(name, revision=revision)
    task = task_of(config)
    if task is None:
        raise LaSAError(f"{name} is not trained for a task. Train it with `lasa train`.")
    tokenizer = load_own_tokenizer(name, config, revision=revision)
    if is_export(config):
        return OnnxModel.load(name, config, revision), tokenizer, task
    if is_adapter(config):
        model = _load_merged(name, config, task, revision=revision)
    else:
        model = load_whole(name, task, revision=revision)
    if getattr(config, "pad_token_id", 0) is None:  # A decoder's head finds the end of each row by it.
        model.config.pad_token_id = tokenizer.pad_token_id
    limit_length(tokenizer, model)
    return model, tokenizer, task


def adapter_arguments(adapter: StrPath, arguments: dict[str, Any]) -> dict[str, Any]:
    """Turn what `from_pretrained` was given with an adapter into a config and the weights of the merged model."""
    download = {name: arguments.pop(name) for name in DOWNLOAD_ARGUMENTS if name in arguments}
    if not is_hub_name(adapter):
        download.pop("revision", None)
    arguments.pop("adapter_kwargs", None)
    saved = load_config(adapter, **download)
    if (task := task_of(saved)) is None:
        raise LaSAError(f"The config of {adapter} names no model for a task under `architectures`.")
    merged = _load_merged(adapter, saved, task, **download)
    config = copy.deepcopy(arguments.pop("config", None))
    if not isinstance(config, PreTrainedConfig):
        config, arguments = saved.from_dict(saved.to_dict(), return_unused_kwargs=True, **arguments)
    vars(config).pop("lora_adapter", None)
    return arguments | {"config": config, "state_dict": merged.state_dict()}


def _load_merged(adapter: StrPath, config: PreTrainedConfig, task: Task, **download: Any) -> PreTrainedModel:
    """An adapter in its base. The head that is built here is a placeholder: the adapter holds the trained one."""
    base, revision = base_of(Path(adapter, download.get("subfolder") or ""), config)
    of_base = download | {"revision": revision, "subfolder": ""}
    try:
        base_config = load_config(base, **of_base)
    except OSError as error:
        raise UnavailableError(
            f"{adapter} needs the model that it was trained on. {error} If that has moved, change `base` in the "
            "adapter's config.json. The merged model that was saved with it needs no other."
        ) from error
    check_base(base, base_config, **of_base)
    if isinstance(base_config, LaSAConfig):
        encoder = load_weights(AutoModel.from_pretrained, base, trust_remote_code=False, **of_base).base_model
    else:
        encoder = load_weights(LaSAModel.from_encoder_pretrained, base, **of_base)
    model_class = task.model_class
    weights = encoder.state_dict(prefix=f"{model_class.base_model_prefix}.")
    weights |= model_class._build_head(config).state_dict(prefix="classifier.")
    model = model_class.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)
    return merge_adapter(attach_adapter(model, adapter, **download))


def limit_length(tokenizer: PreTrainedTokenizerFast, model: PreTrainedModel) -> None:
    tokenizer.model_max_length = min(tokenizer.model_max_length, length_limit(model) or LONGEST_ROW)


def length_limit(model: PreTrainedModel) -> int | None:
    encoder = model.base_model.encoder if isinstance(model.config, LaSAConfig) else model.base_model
    return position_limit(encoder.config, position_padding_index(encoder))
