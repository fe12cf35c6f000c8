"""Loading a model to train, or a trained one, together with what it says about its task."""

import os
import re
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import nn
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)

from ..common.new_folder import WORK_FOLDER
from ..core.configuration_lasa import LaSAConfig
from ..core.dictionary_lasa import PhraseDictionary
from ..core.encoders_lasa import position_limit, position_padding_index
from ..core.errors_lasa import LaSAError, MissingFileError, UnavailableError
from ..core.files_lasa import StrPath
from ..core.modeling_lasa import LaSAForSequenceClassification, LaSAForTokenClassification, LaSAModel
from ..core.tokenization_lasa import LaSATokenizer
from ..tables.options import CLASSES, MULTI_LABEL, REGRESSION, TAGGING, Schema
from ..training.variants import Variant
from .adapters import ADAPTER_CONFIG, ADAPTER_FOLDER, attach_adapter, base_of, is_adapter, merge_adapter
from .onnx_model import OnnxModel, is_export

_PROBLEM_TYPES = {
    CLASSES: "single_label_classification",
    MULTI_LABEL: "multi_label_classification",
    REGRESSION: "regression",
}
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
    except OSError as error:
        if not is_hub_name(name):
            raise
        raise UnavailableError(f"{name} is no folder here, and did not load from the Hub: {error}") from error


def schema_of(config: PreTrainedConfig, model_class: type | None = None) -> Schema | None:
    """The task that a checkpoint was trained for, if any. Only `lasa train` records the columns."""
    architecture = model_class.__name__ if model_class else (config.architectures or [""])[0]
    if architecture.endswith("ForTokenClassification"):
        task = TAGGING
    elif architecture.endswith("ForSequenceClassification"):
        tasks = {problem: task for task, problem in _PROBLEM_TYPES.items()}
        task = tasks.get(config.problem_type, REGRESSION if config.num_labels == 1 else CLASSES)
    else:
        return None
    columns = getattr(config, "training_columns", {})
    labels = tuple(str(config.id2label[number]) for number in range(config.num_labels))
    return Schema(task, tuple(columns.get("texts", ())), tuple(columns.get("label", ())), labels)


def load_weights(loader: Any, name: StrPath, **settings: Any) -> Any:
    """In full precision: weights that were saved in half precision would stay so, and Adam fails on them."""
    try:
        return loader(name, dtype=torch.float32, **settings)
    except SafetensorError as error:
        raise LaSAError(
            f"The weights in {name} are cut off or damaged: {error}. In a Git clone, run `git lfs pull`."
        ) from error


def load_trained(name: StrPath) -> tuple[PreTrainedModel, PreTrainedTokenizerFast, Schema]:
    config = load_config(name)
    schema = schema_of(config)
    if schema is None:
        raise LaSAError(f"{name} is not trained for a task. Train it with `lasa train`.")
    auto = AutoModelForTokenClassification if schema.task == TAGGING else AutoModelForSequenceClassification
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if is_export(config):
        return OnnxModel.load(name, config), tokenizer, schema
    if is_adapter(config):
        model = merge_adapter(_load_adapted(name, config))
    else:
        model = load_weights(auto.from_pretrained, name, trust_remote_code=False)
    limit_length(tokenizer, model)
    return model, tokenizer, schema


def _load_adapted(adapter: StrPath, config: PreTrainedConfig) -> Any:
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
    tagger = config.architectures == [LaSAForTokenClassification.__name__]
    model_class = LaSAForTokenClassification if tagger else LaSAForSequenceClassification
    weights = encoder.state_dict(prefix=f"{model_class.base_model_prefix}.")
    weights |= model_class._head_class(config).state_dict(prefix="classifier.")
    model = model_class.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)
    return attach_adapter(model, adapter)


def save_merged(folder: Path, tokenizer: LaSATokenizer, scale: tuple[float, float]) -> None:
    """Finish the adapter that the Trainer left in a subfolder, and save the whole model in `folder`."""
    adapter = folder / ADAPTER_FOLDER
    model = _load_adapted(adapter, load_config(adapter))
    rescale_output(model, *scale)
    model.save_pretrained(adapter, save_embedding_layers=False)
    # The Trainer's pickled arguments, and PEFT's blank model card.
    for name in ("training_args.bin", "README.md"):
        (adapter / name).unlink(missing_ok=True)
    merge_adapter(model).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def limit_length(tokenizer: PreTrainedTokenizerFast, model: PreTrainedModel) -> None:
    tokenizer.model_max_length = min(tokenizer.model_max_length, length_limit(model) or _LONGEST_ROW)


def length_limit(model: PreTrainedModel) -> int | None:
    encoder = model.base_model.encoder if isinstance(model.config, LaSAConfig) else model.base_model
    return position_limit(encoder.config, position_padding_index(encoder))


def label_settings(schema: Schema) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(schema.labels)),
        "label2id": {label: number for number, label in enumerate(schema.labels)},
        "problem_type": _PROBLEM_TYPES.get(schema.task),
    }


def load_for_training(
    name: StrPath,
    schema: Schema,
    dictionary: PhraseDictionary | StrPath | None,
    scale: tuple[float, float],
    variant: Variant,
) -> tuple[PreTrainedModel, LaSATokenizer]:
    """A model with the data's labels, from a plain encoder or a LaSA checkpoint. A head that fits them is kept."""
    config = load_config(name)
    if is_export(config):
        raise LaSAError(f"{name} is an ONNX export, which cannot be trained. Name the model that it was made from.")
    if is_adapter(config):
        raise LaSAError(f"{name} is an adapter. To train on, name the merged model that was saved with it.")
    model_class = LaSAForTokenClassification if schema.task == TAGGING else LaSAForSequenceClassification
    settings = label_settings(schema) | variant.head_settings()
    before = None
    if isinstance(config, LaSAConfig):
        before = schema_of(config)
        tokenizer = LaSATokenizer.from_pretrained(name)
        if dictionary is not None:
            tokenizer.dictionary = dictionary
        model = load_weights(model_class.from_pretrained, name, ignore_mismatched_sizes=True, **settings)
    else:
        model = load_weights(model_class.from_encoder_pretrained, name, **settings)
        tokenizer = LaSATokenizer.from_encoder_pretrained(name, dictionary)
    other_head = any(getattr(config, key, value) != value for key, value in variant.head_settings().items())
    if before and (other_head or (before.task, before.labels) != (schema.task, schema.labels)):
        layer = _output_layer(model)
        nn.init.normal_(layer.weight, std=0.02)
        nn.init.zeros_(layer.bias)
    elif before and schema.task == REGRESSION:
        rescale_output(model, -scale[0] / scale[1], 1 / scale[1])
    model.config.training_columns = {"texts": list(schema.texts), "label": list(schema.label)}
    return model, variant.apply_to(tokenizer)


def _output_layer(model: PreTrainedModel) -> nn.Linear:
    return [module for module in model.modules() if isinstance(module, nn.Linear)][-1]


@torch.no_grad()
def rescale_output(model: PreTrainedModel, shift: float, factor: float) -> None:
    """Make the model give `output * factor + shift`, so that no caller has to."""
    layer = _output_layer(model)
    layer.weight.mul_(factor)
    layer.bias.mul_(factor).add_(shift)
