"""Reading a model or its parts from a folder or the Hub, and refusing damaged ones.

`download` stands for Transformers' own arguments, such as `revision`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from logging import LogRecord
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import (
    AutoModel,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerFast,
)
from transformers.utils import cached_file, logging

from ..common.messages import listed
from ..common.new_folder import WORK_FOLDER
from ..core.checkpoint_lasa import is_hub_name
from ..core.configuration_lasa import LaSAConfig
from ..core.encoders_lasa import LONGEST_ROW, load_own_config, position_limit, position_padding_index
from ..core.errors_lasa import LaSAError, MissingFileError, UnavailableError
from ..core.files_lasa import StrPath, files_checksum
from ..tasks import Task, task_of

ADAPTER_CONFIG = "adapter_config.json"

# What a sound task model may carry without using: a pooler, old buffers, and the head of its pre-training.
_LEFTOVER = re.compile(
    r"(^|\.)(pooler|position_ids|token_type_ids)\b|^(cls|lm_head|lm_predictions|mask_predictions)\."
)
_PARTS = {
    "weights": ("*.safetensors", "pytorch_model*.bin"),
    "config": ("config.json",),
    "tokenizer": ("*token*.json", "vocab.*", "merges.txt", "*.model", "*.lasa.gz"),
}


def is_adapter(config: PreTrainedConfig) -> bool:
    return hasattr(config, "lora_adapter")


def is_export(config: PreTrainedConfig) -> bool:
    return hasattr(config, "onnx_export")


def public_name(model: StrPath) -> str:
    """Without its folders, which a published model card has no use for."""
    return os.fspath(model) if is_hub_name(model) else Path(model).resolve().name


@contextmanager
def _reading(part: str, name: StrPath) -> Iterator[None]:
    """A file with the wrong content makes Transformers fail in any way at all."""
    try:
        yield
    except (LaSAError, MemoryError):
        raise
    except SafetensorError as error:
        raise LaSAError(
            f"The weights in {name} are cut off or damaged: {error}. In a Git clone, run `git lfs pull`."
        ) from error
    except Exception as error:
        if isinstance(error, OSError) and is_hub_name(name):
            raise UnavailableError(f"{name} is no folder here, and did not load from the Hub: {error}") from error
        kind = UnavailableError if isinstance(error, OSError) else LaSAError
        raise kind(f"The {part} of {name} cannot be used: {type(error).__name__}: {error}") from error


def load_config(name: StrPath, **download: Any) -> PreTrainedConfig:
    file = Path(name, download.get("subfolder") or "", "config.json")
    if file.with_name(WORK_FOLDER).is_dir() and not file.exists():
        raise LaSAError(f"The training in {name} is not finished. Repeat its command with `resume`.")
    if file.with_name(ADAPTER_CONFIG).is_file() and not file.exists():
        raise LaSAError(
            f"{name} is a PEFT adapter without its model's labels. Save the model from `merge_and_unload()` with its "
            "tokenizer, and name that folder."
        )
    if not is_hub_name(name) and not file.is_file():
        raise MissingFileError(f"{name} is not a model's folder: there is no {file}.")
    if download.get("revision") is not None and not is_hub_name(name):
        raise LaSAError(f"`revision` names a version on the Hub, and {name} is a folder.")
    with _reading("config", name):
        config = load_own_config(name, **download)
        task_of(config)  # Which reads its labels.
    return config


def load_tokenizer(loader: Any, name: StrPath, **settings: Any) -> PreTrainedTokenizerFast:
    with _reading("tokenizer", name):
        tokenizer = loader(name, trust_remote_code=False, **settings)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids):
        raise LaSAError(f"{name} has no tokenizer files: only special tokens were found.")
    return tokenizer


def load_own_tokenizer(name: StrPath, config: PreTrainedConfig, **download: Any) -> PreTrainedTokenizerFast:
    """The tokenizer that was saved with a model, if it can feed that model."""
    tokenizer = load_tokenizer(AutoTokenizer.from_pretrained, name, **download)
    if tokenizer.pad_token_id is None:
        raise LaSAError(f'The tokenizer of {name} cannot pad. Name a "pad_token" in its tokenizer_config.json.')
    if getattr(tokenizer, "term_types", None) != getattr(config, "term_types", None):
        raise LaSAError(
            f"The tokenizer and the model in {name} have different `term_types`, so they do not belong together. Put "
            "back the tokenizer that the model was trained with."
        )
    # Special tokens may lie beyond the embeddings, as long as no text has them.
    pieces, rows = tokenizer.vocab_size, getattr(config, "vocab_size", None)
    if rows and pieces - len(tokenizer.get_added_vocab()) > rows:
        raise LaSAError(
            f"The tokenizer in {name} has {pieces:,} pieces and the model there has {rows:,}, so they do not belong "
            "together. Put back the tokenizer that the model was trained with."
        )
    return tokenizer


def load_weights(loader: Any, name: StrPath, **settings: Any) -> Any:
    """In full precision: weights that were saved in half precision would stay so, and Adam fails on them."""
    reporter = logging.get_logger("transformers.modeling_utils")
    reporter.addFilter(_is_news)
    try:
        with _reading("weights or the config", name):
            return loader(name, dtype=torch.float32, **settings)
    finally:
        reporter.removeFilter(_is_news)


def _is_news(record: LogRecord) -> bool:
    """Transformers reports that a new head is untrained and that the encoder's old one is unused. Both are meant."""
    message = record.getMessage()
    return "LOAD REPORT" not in message or re.search(r"encoder\..*MISSING", message) is not None


def check_base(name: StrPath, config: PreTrainedConfig, **download: Any) -> None:
    """Check a model to build on. Of someone's own class, such as a tagger with a CRF, only the encoder is used."""
    known = isinstance(config, LaSAConfig) or hasattr(transformers, (config.architectures or [""])[0])
    load_whole(name, task_of(config) if known else None, **download)


def load_whole(name: StrPath, task: Task | None, **download: Any) -> PreTrainedModel:
    """A trained model or else an encoder, as it was saved. Transformers would fill any gap with random weights."""
    settings = {"trust_remote_code": False, "output_loading_info": True, "ignore_mismatched_sizes": True, **download}
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # Its report of the same facts.
    try:
        with torch.random.fork_rng(devices=[]):  # So that checking a model leaves a seeded run as it is.
            model, found = load_weights((task.auto_class if task else AutoModel).from_pretrained, name, **settings)
    finally:
        logging.set_verbosity(verbosity)
    missing, unexpected = found["missing_keys"], found["unexpected_keys"]
    if task:
        unexpected = [key for key in unexpected if not _LEFTOVER.search(key)]
    else:
        # An encoder may lack its pooler and bring any head, but no more layers than its config counts.
        missing = [key for key in missing if not key.startswith("pooler.")]
        layers = tuple(_unnumbered(model.state_dict()))
        unexpected = [key for key in unexpected if re.sub(r"\d+", "N", key).endswith(layers)]
    faults = {
        "missing": missing,
        "unexpected": unexpected,
        "mis-shaped": [key for key, *_ in found["mismatched_keys"]],
    }
    if report := "; ".join(f"{fault}: {listed(sorted(keys), 3)}" for fault, keys in faults.items() if keys):
        raise LaSAError(f"The weights in {name} do not fit its config ({report}). Copy or download it again.")
    return model


def _unnumbered(keys: Iterable[str]) -> set[str]:
    return {re.sub(r"\d+", "N", key) for key in keys if re.search(r"\.\d+\.", key)}


def encoder_name(name: StrPath, config: PreTrainedConfig) -> str:
    """The plain encoder that a model is, or that it was built on."""
    if not isinstance(config, LaSAConfig):
        return public_name(name)
    encoder = config.text_config
    named = public_name(encoder.name_or_path) if encoder.name_or_path else f"an unnamed {encoder.model_type} encoder"
    return getattr(config, "encoder_name", named)  # `train` and `init` record it.


def name_settings(name: StrPath, revision: str | None) -> dict[str, Any]:
    """How a report names a model."""
    commit = hub_commit(name, revision)
    return {"model": public_name(name)} | ({"revision": commit} if commit else {})


def hub_commit(name: StrPath, revision: str | None) -> str | None:
    """The commit that a Hub name stands for now."""
    return _folder(name, revision).name if is_hub_name(name) else None


def model_checksums(name: StrPath, revision: str | None) -> dict[str, str]:
    """Of each part's files. Load the parts first: of a model on the Hub, only those files are here."""
    folder = _folder(name, revision)
    return {
        part: files_checksum(path for pattern in patterns for path in folder.glob(pattern))[:16]
        for part, patterns in _PARTS.items()
    }


def _folder(name: StrPath, revision: str | None) -> Path:
    return Path(cached_file(name, "config.json", revision=revision)).parent


def load_trained(name: StrPath, revision: str | None = None) -> tuple[PreTrainedModel, PreTrainedTokenizerFast, Task]:
    config = load_config(name, revision=revision)
    if is_export(config):
        raise LaSAError(f"{name} is an ONNX export already. Name the model that it was made from.")
    task = task_of(config)
    if task is None:
        raise LaSAError(f"{name} is not trained for a task. Train it with `lasa train`.")
    tokenizer = load_own_tokenizer(name, config, revision=revision)
    if is_adapter(config):
        model = load_weights(task.auto_class.from_pretrained, name, trust_remote_code=False, revision=revision)
    else:
        model = load_whole(name, task, revision=revision)
    if getattr(config, "pad_token_id", 0) is None:  # A decoder's head finds the end of each row by it.
        model.config.pad_token_id = tokenizer.pad_token_id
    limit_length(tokenizer, model)
    return model, tokenizer, task


def limit_length(tokenizer: PreTrainedTokenizerFast, model: PreTrainedModel) -> None:
    tokenizer.model_max_length = min(tokenizer.model_max_length, length_limit(model) or LONGEST_ROW)


def length_limit(model: PreTrainedModel) -> int | None:
    encoder = model.base_model.encoder if isinstance(model.config, LaSAConfig) else model.base_model
    return position_limit(encoder.config, position_padding_index(encoder))
