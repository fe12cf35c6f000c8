"""LoRA adapters: recording their base, and loading and merging them.

An adapter's folder is PEFT's, with the model's config and tokenizer beside it. PEFT's own files say nothing of labels
or spans, and cannot name a plain encoder as the base.
"""

import hashlib
import os
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import PreTrainedConfig, PreTrainedModel
from transformers.utils import cached_file

from ..common.extras import require
from ..common.hub_names import is_hub_name
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from .loading import ADAPTER_CONFIG, hub_commit, public_name

ADAPTER_FOLDER = "adapter"
ADAPTER_VERSION = 1

_WEIGHTS = "adapter_model.safetensors"
# Says where a local base is. The Hub's client keeps its own local notes in this folder, and never uploads it.
_BASE_NOTE = ".cache/huggingface/lasa_base"


def is_adapter(config: PreTrainedConfig) -> bool:
    return hasattr(config, "lora_adapter")


def encoder_checksum(model: PreTrainedModel) -> str:
    """Of the values alone, since Transformers may rename or reorder the weights."""
    weights = (tensor.detach().cpu().contiguous().numpy() for tensor in model.base_model.parameters())
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(array).digest() for array in weights))).hexdigest()


def record_base(model: PreTrainedModel, base: StrPath, revision: str | None) -> None:
    """Make a model's config that of an adapter on its present weights. It gets published, so it holds no path."""
    model.config.architectures = [type(model).__name__]
    model.config.lora_adapter = {
        "format_version": ADAPTER_VERSION,
        "base": _recorded_name(base),
        "revision": hub_commit(base, revision),
        "encoder_checksum": encoder_checksum(model),
    }
    if not is_hub_name(base):
        model.name_or_path = ""  # PEFT would save it.


def _recorded_name(base: StrPath) -> str:
    return os.fspath(base) if is_hub_name(base) else f"./{public_name(base)}"


def note_base(adapter: Path, base: StrPath) -> None:
    """Let a saved adapter find a base that is a folder, from anywhere on this machine."""
    if not is_hub_name(base):
        note = adapter / _BASE_NOTE
        note.parent.mkdir(parents=True)
        note.write_bytes(bytes(Path(base).resolve()))
        note.with_name(".gitignore").write_text("*")


def base_of(adapter: StrPath, config: PreTrainedConfig) -> tuple[str, str | None]:
    """The folder or Hub name of the model that an adapter was trained on, and its revision."""
    facts = config.lora_adapter
    if not isinstance(facts, dict) or facts.get("format_version") not in range(1, ADAPTER_VERSION + 1):
        raise LaSAError(f"{adapter} is an adapter of a format that this lasa_hf does not know. Upgrade lasa_hf.")
    require("peft", "Reading a LoRA adapter", "peft")
    base, note = str(facts.get("base")), Path(adapter, _BASE_NOTE)
    noted = os.fsdecode(note.read_bytes()) if note.is_file() else ""
    if os.path.isdir(noted) and _recorded_name(noted) == base:  # Otherwise the user has named another.
        base = noted
    return base, facts.get("revision") if is_hub_name(base) else None


def attach_adapter(base: PreTrainedModel, adapter: StrPath, **download: Any) -> Any:
    """Put a saved adapter on a model that was built with the adapter's config."""
    from peft import PeftModel, get_peft_model_state_dict

    if encoder_checksum(base) != base.config.lora_adapter.get("encoder_checksum"):
        raise LaSAError(
            f"The weights of {base_of(adapter, base.config)[0]} are not those that {adapter} was trained on. Name the "
            "original as `base` in the adapter's config.json."
        )
    # Naming the file also keeps PEFT from falling back on a pickle.
    _, weights = (cached_file(adapter, file, **download) for file in (ADAPTER_CONFIG, _WEIGHTS))
    try:
        saved = load_file(weights)
    except SafetensorError as error:
        raise LaSAError(f"The weights in {adapter} are cut off or damaged: {error}.") from error
    mismatch = LaSAError(f"The weights in {adapter} do not match its {ADAPTER_CONFIG}, or that file is damaged.")
    try:
        model = PeftModel.from_pretrained(base, os.path.dirname(weights), torch_device="cpu")
    except (KeyError, RuntimeError, TypeError, ValueError) as error:
        raise mismatch from error
    if saved.keys() != get_peft_model_state_dict(model, save_embedding_layers=False).keys():
        raise mismatch
    return model


def merge_adapter(model: Any) -> PreTrainedModel:
    merged = model.merge_and_unload()
    del merged.config.lora_adapter
    return merged
