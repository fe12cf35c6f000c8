"""Recognising the `adapter/` folder of a LoRA run.

Transformers would look for a whole model's weights in it, or load its base as if that were a LaSA model with the
same labels and tokenizer.
"""

from typing import Any

from transformers import PreTrainedConfig

from .encoders_lasa import DOWNLOAD_ARGUMENTS
from .errors_lasa import LaSAError
from .files_lasa import StrPath
from .host_lasa import host


def resolve_adapter(name: StrPath | None, arguments: dict[str, Any]) -> tuple[StrPath | None, dict[str, Any]]:
    """What to pass to the stock `from_pretrained`. For anything but such an adapter, that is what was given."""
    source = (adapter := arguments.get("adapter_kwargs") or {}).get("_adapter_model_path", name)
    download = {key: value for key, value in (arguments | adapter).items() if key in DOWNLOAD_ARGUMENTS}
    if source is None or not _is_adapter(source, download):
        return name, arguments
    if source != name:
        raise LaSAError(
            f"{source} has a config and a tokenizer of its own, and Transformers took those of {name}. Set "
            f"`base_model_name_or_path` in its adapter_config.json to {source}, or load a downloaded copy."
        )
    if host.adapter_arguments is None:
        raise LaSAError(f"{name} is an adapter, which takes the lasa_hf package. The merged model loads without it.")
    return None, host.adapter_arguments(name, arguments)


def _is_adapter(name: StrPath, download: dict[str, Any]) -> bool:
    try:
        return "lora_adapter" in PreTrainedConfig.get_config_dict(name, **download)[0]
    except OSError:  # The stock loading reports it, or needs no config there.
        return False
