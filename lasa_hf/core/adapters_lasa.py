"""Loading the `adapter/` folder of a LoRA run as a merged model.

The folder is PEFT's, with the model's config and tokenizer beside it: PEFT's own files say nothing of labels or spans,
and cannot name a plain encoder as the base. Left alone, Transformers would look for a whole model's weights there, or
load the base as if that were a LaSA model with the same labels and tokenizer.
"""

import hashlib
import importlib
import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import cached_file

from .checkpoint_lasa import is_hub_name
from .encoders_lasa import DOWNLOAD_ARGUMENTS
from .errors_lasa import LaSAError, MissingExtraError, UnavailableError, install_command
from .files_lasa import StrPath

ADAPTER_VERSION = 1
# Says where a local base is. The Hub's client keeps its own local notes in this folder, and never uploads it.
BASE_NOTE = ".cache/huggingface/lasa_base"

_CONFIG, _WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


def encoder_checksum(model: PreTrainedModel) -> str:
    """Of the values alone, since Transformers may rename or reorder the weights."""
    weights = (tensor.detach().cpu().contiguous().numpy() for tensor in model.base_model.parameters())
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(array).digest() for array in weights))).hexdigest()


def recorded_name(base: StrPath) -> str:
    """An adapter's config gets published, so it holds no path."""
    return os.fspath(base) if is_hub_name(base) else f"./{Path(base).resolve().name}"


def adapter_settings(name: StrPath | None, arguments: dict[str, Any]) -> dict[str, Any] | None:
    """The content of config.json, if `from_pretrained` was given such an adapter."""
    source = (adapter := arguments.get("adapter_kwargs") or {}).get("_adapter_model_path", name)
    download = {key: value for key, value in (arguments | adapter).items() if key in DOWNLOAD_ARGUMENTS}
    try:
        if source is None or "lora_adapter" not in (
            settings := PreTrainedConfig.get_config_dict(source, **download)[0]
        ):
            return None
    except OSError:  # The stock loading reports it, or needs no config there.
        return None
    if source != name:
        raise LaSAError(
            f"{source} has a config and a tokenizer of its own, and Transformers took those of {name}. Set "
            f"`base_model_name_or_path` in its adapter_config.json to {source}, or load a downloaded copy."
        )
    return settings


def merged_weights(
    adapter: StrPath, config: PreTrainedConfig, model_class: Any, encoder_class: Any, download: dict[str, Any]
) -> dict[str, torch.Tensor]:
    """The weights of an adapter in its base, for `model_class`."""
    base, revision = _base_of(Path(adapter, download.get("subfolder") or ""), config.lora_adapter)
    of_base = download | {"revision": revision, "subfolder": "", "dtype": torch.float32}
    try:
        if PreTrainedConfig.get_config_dict(base, **of_base)[0].get("model_type") in ("lasa", "lasa-entities"):
            encoder = encoder_class.from_pretrained(base, config=config, **of_base)
        else:
            encoder = encoder_class.from_encoder_pretrained(base, **of_base)
    except (OSError, ValueError, SafetensorError) as error:
        raise UnavailableError(
            f"{adapter} needs the model that it was trained on. {error} If that has moved, change `base` in the "
            "adapter's config.json. The merged model that was saved with it needs no other."
        ) from error
    if encoder_checksum(encoder) != config.lora_adapter.get("encoder_checksum"):
        raise LaSAError(
            f"The weights of {base} are not those that {adapter} was trained on. Name the original as `base` in the "
            "adapter's config.json."
        )
    # This head is a placeholder: the adapter holds the trained one.
    weights = encoder.state_dict(prefix="lasa.") | model_class._build_head(config).state_dict(prefix="classifier.")
    model = model_class.from_pretrained(None, config=config, state_dict=weights, dtype=torch.float32)
    return _attach(model, adapter, download).merge_and_unload().state_dict()


def _base_of(adapter: Path, facts: Any) -> tuple[str, str | None]:
    """The folder or Hub name of the model that an adapter was trained on, and its revision."""
    if not isinstance(facts, dict) or facts.get("format_version") not in range(1, ADAPTER_VERSION + 1):
        raise LaSAError(f"{adapter} is an adapter of a format that this lasa_hf does not know. Upgrade lasa_hf.")
    if find_spec("peft") is None:
        raise MissingExtraError(f"Reading a LoRA adapter needs peft. Run: {install_command('peft', 'peft')}")
    base, note = str(facts.get("base")), adapter / BASE_NOTE
    noted = os.fsdecode(note.read_bytes()) if note.is_file() else ""
    if os.path.isdir(noted) and recorded_name(noted) == base:  # Otherwise the user has named another.
        base = noted
    return base, facts.get("revision") if is_hub_name(base) else None


def _attach(base: PreTrainedModel, adapter: StrPath, download: dict[str, Any]) -> Any:
    # Transformers demands every package that a checkpoint's code names in an import statement.
    peft = importlib.import_module("peft")
    # Naming the file also keeps PEFT from falling back on a pickle.
    _, weights = (cached_file(adapter, file, **download) for file in (_CONFIG, _WEIGHTS))
    try:
        saved = load_file(weights)
    except SafetensorError as error:
        raise LaSAError(f"The weights in {adapter} are cut off or damaged: {error}.") from error
    mismatch = LaSAError(f"The weights in {adapter} do not match its {_CONFIG}, or that file is damaged.")
    try:
        model = peft.PeftModel.from_pretrained(base, os.path.dirname(weights), torch_device="cpu")
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise mismatch from error
    if saved.keys() != peft.get_peft_model_state_dict(model, save_embedding_layers=False).keys():
        raise mismatch
    return model
