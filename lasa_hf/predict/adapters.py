"""LoRA adapters: recording their base. `core.adapters_lasa` loads a saved one."""

from pathlib import Path

from transformers import PreTrainedModel

from ..core.adapters_lasa import ADAPTER_VERSION, BASE_NOTE, encoder_checksum, recorded_name
from ..core.checkpoint_lasa import is_hub_name
from ..core.files_lasa import StrPath
from .loading import hub_commit

ADAPTER_FOLDER = "adapter"


def record_base(model: PreTrainedModel, base: StrPath, revision: str | None) -> None:
    """Make a model's config that of an adapter on its present weights. It gets published, so it holds no path."""
    model.config.architectures = [type(model).__name__]
    model.config.lora_adapter = {
        "format_version": ADAPTER_VERSION,
        "base": recorded_name(base),
        "revision": hub_commit(base, revision),
        "encoder_checksum": encoder_checksum(model),
    }
    if not is_hub_name(base):
        model.name_or_path = ""  # PEFT would save it.


def note_base(adapter: Path, base: StrPath) -> None:
    """Let a saved adapter find a base that is a folder, from anywhere on this machine."""
    if not is_hub_name(base):
        note = adapter / BASE_NOTE
        note.parent.mkdir(parents=True)
        note.write_bytes(bytes(Path(base).resolve()))
        note.with_name(".gitignore").write_text("*")
