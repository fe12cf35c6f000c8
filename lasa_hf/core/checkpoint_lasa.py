"""PEFT's default targets for LaSA models.

What makes a saved folder load anywhere: a format version, `auto_map`, and a copy of this code.
"""

import os
import re
import sys
from pathlib import Path
from typing import Any

from .errors_lasa import LaSAError
from .files_lasa import StrPath, detach_from_cache, write_atomically
from .host_lasa import host

MODEL_AUTO_MAP = {
    "AutoConfig": "auto_lasa.LaSAConfig",
    "AutoModel": "auto_lasa.LaSAModel",
    "AutoModelForSequenceClassification": "auto_lasa.LaSAForSequenceClassification",
    "AutoModelForTokenClassification": "auto_lasa.LaSAForTokenClassification",
}
TOKENIZER_AUTO_MAP = {"AutoTokenizer": [None, "auto_lasa.LaSATokenizer"]}

_CODE_SUFFIX = "_lasa.py"
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


def check_format_version(version: object, subject: str, newest: int) -> None:
    if type(version) is not int or version < 1:
        raise LaSAError(f"{subject} has no valid format version: {version!r}.")
    if version > newest:
        raise LaSAError(
            f"{subject} has format version {version}, and this lasa_hf reads up to {newest}. Upgrade lasa_hf."
        )


def without_local_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Leave out the settings that name a place on this machine, since checkpoints get published. Hub names stay."""

    def is_local(name: str, value: Any) -> bool:
        if not (isinstance(value, str) and value and name.endswith(("_path", "_file", "_dir"))):
            return False
        return not _HUB_NAME.fullmatch(value) or os.path.exists(value)

    return {name: value for name, value in settings.items() if not is_local(name, value)}


def save_code(directory: StrPath) -> tuple[str, ...]:
    """Copy the core and entry modules into a checkpoint and return their paths."""
    folders = (Path(__file__).parent, *host.more_code)
    sources = sorted(path for folder in folders for path in folder.glob(f"*{_CODE_SUFFIX}"))
    for source in sources:
        write_atomically(Path(directory, source.name), source.read_bytes())
    return tuple(os.path.join(directory, source.name) for source in sources)


class SavesOwnCode:
    """Replaces Transformers' saving of custom code, for classes that call `save_code`."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: the Auto classes call this, and the stock version makes the next save overwrite `auto_map`."""

    def save_pretrained(self, save_directory: StrPath, *args: Any, **kwargs: Any) -> Any:
        """As in Transformers, but never writing through a link into the Hub's cache."""
        detach_from_cache(save_directory)
        return super().save_pretrained(save_directory, *args, **kwargs)  # type: ignore[misc]

    def _get_files_timestamps(self, working_dir: StrPath) -> dict[str, float]:
        # `save_pretrained(push_to_hub=True)` uploads only what is absent here or newer, and the code has to go along.
        files = Path(working_dir).iterdir()
        return {file.name: file.stat().st_mtime for file in files if not file.name.endswith(_CODE_SUFFIX)}


# Each list has the projections as every tested encoder names them. PEFT takes those that a model has.
# Query and value.
LORA_TARGETS = ["query", "value", "q_lin", "v_lin", "q", "v", "query_proj", "value_proj", "Wqkv"]
# The feed-forward output; and before it, key and value. As in PEFT's BERT, the first name is attention's output too.
_IA3_FEEDFORWARD = ["output.dense", "lin2", "mlp.Wo"]
_IA3_TARGETS = ["key", "value", "k_lin", "v_lin", "k", "v", "key_proj", "value_proj", "Wqkv", *_IA3_FEEDFORWARD]

_TABLES = {"LORA_TARGET": LORA_TARGETS, "IA3_TARGET": _IA3_TARGETS, "IA3_FEEDFORWARD": _IA3_FEEDFORWARD}


def register_adapter_targets(model_type: str) -> None:
    """Add the defaults to PEFT's tables, if PEFT is in use. Importing it for this would slow everyone else."""
    for name, targets in _TABLES.items():
        table = getattr(sys.modules.get("peft.utils"), f"TRANSFORMERS_MODELS_TO_{name}_MODULES_MAPPING", {})
        table.setdefault(model_type, list(targets))
