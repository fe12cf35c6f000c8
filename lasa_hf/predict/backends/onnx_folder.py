"""Finding an export's files and reading its config. The Python files among them are never run."""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial, reduce
from pathlib import Path
from typing import Any, Self

from ...core.checkpoint_lasa import is_hub_name
from ...core.decoding_lasa import DEFAULT_THRESHOLD, OVERLAPS, check_threshold
from ...core.errors_lasa import LaSAError, MissingFileError, UnavailableError
from ...core.files_lasa import StrPath

CONFIG_FILE = "config.json"
MODEL_FILE = "model.onnx"
# Beside a graph whose weights are too many for one protobuf message.
WEIGHTS_FILE = "model.onnx.data"
EXPORT_VERSION = 1
# The graph, the config and the tokenizer of one export all hold the same value under this name.
EXPORT_ID = "export_id"

_NEEDED = [CONFIG_FILE, MODEL_FILE, WEIGHTS_FILE, "tokenizer.json", "tokenizer_config.json", "*.lasa.gz"]
_RESTORE = "Copy or download the export again."


@dataclass(frozen=True)
class ExportConfig:
    """What the tasks read of config.json. Transformers leaves out a setting that has its default."""

    onnx_export: dict[str, Any]
    architectures: list[str]
    model_type: str
    id2label: dict[int, str] = field(default_factory=lambda: {0: "LABEL_0", 1: "LABEL_1"})
    problem_type: str | None = None
    training_columns: dict[str, list[str]] = field(default_factory=dict)
    integer_labels: bool = False
    none_of: list[str] | None = None
    term_types: list[str] | None = None
    entity_overlap: str = "nested"
    entity_threshold: float = DEFAULT_THRESHOLD
    whole_words: bool = True
    head_type: str | None = None
    fallback_below: float | None = None

    @property
    def num_labels(self) -> int:
        return len(self.id2label)

    @property
    def is_lasa(self) -> bool:
        return self.model_type in ("lasa", "lasa-entities")

    @classmethod
    def read(cls, folder: Path, name: StrPath) -> Self:
        saved = read_settings(folder / CONFIG_FILE)
        if "onnx_export" not in saved:
            raise LaSAError(f"{name} is not an ONNX export. Make one with `lasa export`, which needs lasa_hf.")
        facts = saved["onnx_export"]
        if not isinstance(facts, dict) or facts.get("format_version") not in range(1, EXPORT_VERSION + 1):
            raise LaSAError(f"{name} is an export of a format that this lasa_hf does not know. Upgrade lasa_hf.")
        settings = {each.name: saved[each.name] for each in fields(cls) if saved.get(each.name) is not None}
        try:
            if labels := settings.get("id2label"):
                settings["id2label"] = {number: str(labels[str(number)]) for number in range(len(labels))}
            config = cls(**settings)
        except KeyError as error:
            raise LaSAError(f"`id2label` in the config of {name} counts from 0, and lacks {error}.") from error
        except TypeError as error:
            raise LaSAError(f"The config of {name} cannot be used: {error}") from error
        check_threshold(config.entity_threshold, "entity_threshold")
        if config.entity_overlap not in OVERLAPS:
            raise LaSAError(f"`entity_overlap` has to be one of {OVERLAPS}, not {config.entity_overlap!r}.")
        return config


def existing(file: Path) -> Path:
    if not file.is_file():
        raise MissingFileError(f"{file.parent} has no {file.name}. {_RESTORE}")
    return file


def read_settings(file: Path) -> dict[str, Any]:
    try:
        settings = json.loads(existing(file).read_bytes())
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise LaSAError(f"{file} is cut off or damaged: {error}. {_RESTORE}") from error
    if not isinstance(settings, dict):
        raise LaSAError(f"{file} holds no settings. {_RESTORE}")
    return settings


def find_folder(name: StrPath, revision: str | None) -> Path:
    """An export's own folder, or its place in the Hub's cache."""
    if not is_hub_name(name):
        if not (file := Path(name, CONFIG_FILE)).is_file():
            raise MissingFileError(f"{name} is not a model's folder: there is no {file}.")
        if revision is not None:
            raise LaSAError(f"`revision` names a version on the Hub, and {name} is a folder.")
        return Path(name)
    from huggingface_hub import snapshot_download  # It comes with tokenizers.

    try:
        return Path(snapshot_download(str(name), revision=revision, allow_patterns=_NEEDED))
    except Exception as error:  # The network and the Hub have their own kinds.
        raise UnavailableError(f"{name} is no folder here, and did not load from the Hub: {error}") from error


def cached_config(name: StrPath, revision: str | None) -> Path | None:
    """That of a model on the Hub, in a folder named after its commit. A failure is for the model's loader to tell."""
    from huggingface_hub import hf_hub_download

    with suppress(Exception):
        return Path(hf_hub_download(str(name), CONFIG_FILE, revision=revision))
    return None


def names_export(name: StrPath, revision: str | None) -> bool:
    """What is wrong with anything else is for its own loader to say."""
    file = cached_config(name, revision) if is_hub_name(name) else Path(name, CONFIG_FILE)
    with suppress(LaSAError, OSError):
        return file is not None and "onnx_export" in read_settings(file)
    return Path(name, MODEL_FILE).is_file()


def weights_checksum(folder: Path) -> int:
    """The quickest kind, since there are gigabytes of them."""
    with open(existing(folder / WEIGHTS_FILE), "rb") as file:
        return reduce(lambda total, block: zlib.crc32(block, total), iter(partial(file.read, 1 << 20), b""), 0)
