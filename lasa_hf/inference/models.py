"""Loading a model, together with what it says about its task."""

import os
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)

from ..common.new_folder import WORK_FOLDER
from ..core.configuration_lasa import LaSAConfig
from ..core.encoders_lasa import position_limit, position_padding_index
from ..core.errors_lasa import LaSAError, MissingFileError, UnavailableError
from ..core.files_lasa import StrPath
from ..core.modeling_lasa import LaSAModel
from ..tasks import Task, task_of
from .adapters import ADAPTER_CONFIG, attach_adapter, base_of, is_adapter, merge_adapter
from .onnx_model import OnnxModel, is_export

# For an encoder with relative positions whose tokenizer states no length either.
_LONGEST_ROW = 8192


def is_hub_name(name: StrPath) -> bool:
    return not os.path.exists(name) and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", os.fspath(name)) is not None


def public_name(model: StrPath) -> str:
    """Without its folders, which a published model card has no use for."""
    return os.fspath(model) if is_hub_name(model) else Path(model).resolve().name


def load_config(name: StrPath) -> PreTrainedConfig:
    if Path(name, WORK_FOLDER).is_dir() and not Path(name, "config.json").exists():
        raise LaSAError(f"The training in {name} is not finished. Repeat its command with `resume`.")
    if Path(name, ADAPTER_CONFIG).is_file() and not Path(name, "config.json").exists():
        raise LaSAError(
            f"{name} is a PEFT adapter without its model's labels. Save the model from `merge_and_unload()` with its "
            "tokenizer, and name that folder."
        )
    if not is_hub_name(name) and not Path(name, "config.json").is_file():
        raise MissingFileError(f"{name} is not a model's folder: there is no {Path(name, 'config.json')}.")
    try:
        return AutoConfig.from_pretrained(name, trust_remote_code=False)
    except LaSAError:
        raise
    except OSError as error:
        if not is_hub_name(name):
            raise
        raise UnavailableError(f"{name} is no folder here, and did not load from the Hub: {error}") from error
    except ValueError as error:
        raise LaSAError(f"The config of {name} cannot be used: {error}") from error


def load_weights(loader: Any, name: StrPath, **settings: Any) -> Any:
    """In full precision: weights that were saved in half precision would stay so, and Adam fails on them."""
    try:
        return loader(name, dtype=torch.float32, **settings)
    except SafetensorError as error:
        raise LaSAError(
            f"The weights in {name} are cut off or damaged: {error}. In a Git clone, run `git lfs pull`."
        ) from error


def load_trained(name: StrPath) -> tuple[PreTrainedModel, PreTrainedTokenizerFast, Task]:
    config = load_config(name)
    task = task_of(config)
    if task is None:
        raise LaSAError(f"{name} is not trained for a task. Train it with `lasa train`.")
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if is_export(config):
        return OnnxModel.load(name, config), tokenizer, task
    if is_adapter(config):
        model = merge_adapter(_load_adapted(name, config, task))
    else:
        model = load_weights(task.auto_class.from_pretrained, name, trust_remote_code=False)
    limit_length(tokenizer, model)
    return model, tokenizer, task


def _load_adapted(adapter: StrPath, config: PreTrainedConfig, task: Task) -> Any:
    """An adapter on its base. The head that is built here is a placeholder: the adapter holds the trained one."""
    base = base_of(adapter, config)
    try:
        on_lasa = isinstance(load_config(base), LaSAConfig)
    except OSError as error:
        raise UnavailableError(
            f"{adapter} needs the model that it was trained on. {error} If that has moved, change `base` in the "
            "adapter's config.json."
        ) from error
    encoder = load_weights(LaSAModel.from_pretrained if on_lasa else LaSAModel.from_encoder_pretrained, base)
    model_class = task.model_class
    weights = encoder.state_dict(prefix=f"{model_class.base_model_prefix}.")
    weights |= model_class._head_class(config).state_dict(prefix="classifier.")
    model = model_class.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)
    return attach_adapter(model, adapter)


def limit_length(tokenizer: PreTrainedTokenizerFast, model: PreTrainedModel) -> None:
    tokenizer.model_max_length = min(tokenizer.model_max_length, length_limit(model) or _LONGEST_ROW)


def length_limit(model: PreTrainedModel) -> int | None:
    encoder = model.base_model.encoder if isinstance(model.config, LaSAConfig) else model.base_model
    return position_limit(encoder.config, position_padding_index(encoder))
