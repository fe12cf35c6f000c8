"""What has to hold for a run to go on: the same recipe, and a whole checkpoint."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from torch import nn
from transformers import TrainingArguments

from ..common.messages import listed, warn
from ..core.errors_lasa import LaSAError

_NAMES = {"model", "revision", "encoder"}


def changed_settings(saved: dict[str, Any], settings: dict[str, Any]) -> str:
    """The names of the settings that differ from those read from JSON. A model goes by its content."""
    # The standard recipe may go unnamed.
    saved, now = ({**each, "recipe": each.get("recipe") or "standard"} for each in (saved, settings))
    now = json.loads(json.dumps(now, default=str))
    changed = sorted(name for name in (saved | now).keys() - _NAMES if saved.get(name) != now.get(name))
    words = [f"the model's {name}" if name in ("weights", "config", "tokenizer") else name for name in changed]
    if words != changed and saved.get("revision") not in (None, now.get("revision")):
        return f"{', '.join(words)} (it had `revision='{saved['revision']}'`)"
    return ", ".join(words)


def check_checkpoint(folder: Path, model: nn.Module, args: TrainingArguments) -> None:
    """The Trainer would go on without a part that it misses, and reach another result."""
    if args.fsdp or args.deepspeed:  # Their files are their own.
        return
    generators = sorted(path.name for path in folder.glob("rng_state*.pth"))
    states = ["optimizer.pt", "scheduler.pt", *(generators or ["rng_state.pth"])]
    states += ["scaler.pt"] if args.fp16 and args.device.type == "cuda" else []
    faulty = [name for name in states if not zipfile.is_zipfile(folder / name)]
    is_adapter = hasattr(model, "peft_config")  # Others save their frozen weights too.
    trained = sum(weights.numel() for weights in model.parameters() if weights.requires_grad or not is_adapter)
    best = json.loads((folder / "trainer_state.json").read_bytes()).get("best_model_checkpoint")
    if _saved_weights(folder) < trained:
        faulty.append("the weights")
    if best and args.load_best_model_at_end and _saved_weights(Path(best)) < trained:
        faulty.append(f"the best weights so far, in {best}")
    if faulty:
        raise LaSAError(
            f"{folder} cannot be resumed. Missing or damaged: {listed(faulty)}. Restore it, or delete "
            f"{folder.parent} to start afresh."
        )
    if len(generators) != args.world_size:
        warn("The checkpoint has the random state of another number of processes, so dropout will take other turns.")


def _saved_weights(folder: Path) -> int:
    """Counted, since Transformers and PEFT both rename what they save."""
    count = 0
    for path in folder.glob("*.safetensors"):
        try:
            with safe_open(path, "pt") as file:
                count += sum(math.prod(file.get_slice(name).get_shape()) for name in file.keys())  # noqa: SIM118
        except SafetensorError:
            return 0
    return count
