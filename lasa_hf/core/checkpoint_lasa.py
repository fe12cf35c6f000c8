"""What makes a saved folder load anywhere: a format version, `auto_map`, and a copy of this code."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .errors_lasa import LaSAError
from .files_lasa import StrPath, detach_from_cache, write_atomically
from .publishing_lasa import KeepsTermsPrivate

MODEL_AUTO_MAP = {
    "AutoConfig": "auto_lasa.LaSAConfig",
    "AutoModel": "auto_lasa.LaSAModel",
    "AutoModelForSequenceClassification": "auto_lasa.LaSAForSequenceClassification",
    "AutoModelForTokenClassification": "auto_lasa.LaSAForTokenClassification",
}
TOKENIZER_AUTO_MAP = {"AutoTokenizer": [None, "auto_lasa.LaSATokenizer"]}

_CODE_SUFFIX = "_lasa.py"
_ENTRIES = "auto*_lasa.py"
_EXPORT_ENTRY = "auto_export_lasa"


def check_format_version(version: object, subject: str, newest: int) -> None:
    if type(version) is not int or version < 1:
        raise LaSAError(f"{subject} has no valid format version: {version!r}.")
    if version > newest:
        raise LaSAError(
            f"{subject} has format version {version}, and this lasa_hf reads up to {newest}. Upgrade lasa_hf."
        )


def is_hub_name(name: StrPath) -> bool:
    return not os.path.exists(name) and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", os.fspath(name), re.ASCII) is not None


def without_local_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """Leave out the settings that name a place on this machine, since checkpoints get published. Hub names stay."""

    def is_local(name: str, value: Any) -> bool:
        is_path = isinstance(value, str) and value != "" and name.endswith(("_path", "_file", "_dir"))
        return is_path and not is_hub_name(value)

    return {name: value for name, value in settings.items() if not is_local(name, value)}


def save_code(directory: StrPath) -> tuple[str, ...]:
    """Copy the core and entry modules into a checkpoint and return their paths."""
    return _replace_code(
        Path(directory), {name: path for name, path in _own_code().items() if path.stem != _EXPORT_ENTRY}
    )


def keep_export_code(folder: Path) -> None:
    """Leave in a saved folder only the code of its config and its tokenizer, since an export has no torch model."""
    config, settings = (json.loads((folder / name).read_bytes()) for name in ("config.json", "tokenizer_config.json"))
    if not (folder / "auto_lasa.py").exists():  # A plain model.
        return
    config["auto_map"] = {"AutoConfig": f"{_EXPORT_ENTRY}.{config['auto_map']['AutoConfig'].partition('.')[2]}"}
    config.pop("custom_pipelines", None)
    settings["auto_map"] = {"AutoTokenizer": [None, f"{_EXPORT_ENTRY}.LaSATokenizer"]}
    for name, content in (("config.json", config), ("tokenizer_config.json", settings)):
        write_json(folder / name, content)
    code = _own_code()
    needed = _imported([f"{_EXPORT_ENTRY}.py"], code)
    for name in code.keys() - needed:
        (folder / name).unlink(missing_ok=True)
    _replace_code(folder, {name: code[name] for name in needed})


def write_json(path: StrPath, content: dict[str, Any]) -> None:
    """As Transformers lays it out."""
    write_atomically(path, f"{json.dumps(content, indent=2, sort_keys=True, ensure_ascii=False)}\n".encode())


def _own_code() -> dict[str, Path]:
    here = Path(__file__).parent
    # In a checkpoint's copy, the entry modules stand among the others.
    return _code_in(here) | (_code_in(here.with_name("entries")) if __package__ == "lasa_hf.core" else {})


def _code_in(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in sorted(folder.glob(f"*{_CODE_SUFFIX}"))}


def _imported(names: Iterable[str], code: dict[str, Path]) -> set[str]:
    """These modules and all that they import, among `code`."""
    found: set[str] = set()
    while names := (code.keys() & names) - found:
        found |= names
        sources = "".join(code[name].read_text("utf-8", "replace") for name in names)
        names = [f"{module}.py" for module in re.findall(r"^ *from \.(\w+) import", sources, re.MULTILINE)]
    return found


def _replace_code(folder: Path, code: dict[str, Path]) -> tuple[str, ...]:
    """Also delete the modules that only an earlier version's code imported. Users' own files stay."""

    def in_use() -> set[str]:
        return _imported([entry.name for entry in folder.glob(_ENTRIES)], _code_in(folder))

    before = in_use()
    for name, source in code.items():
        write_atomically(folder / name, source.read_bytes())
    for name in before - in_use() - code.keys():
        (folder / name).unlink(missing_ok=True)
    return tuple(str(folder / name) for name in code)


class SavesOwnCode(KeepsTermsPrivate):
    """Replaces Transformers' saving of custom code, for classes that call `save_code`."""

    @classmethod
    def register_for_auto_class(cls, auto_class: Any = None) -> None:
        """Do nothing: the Auto classes call this, and the stock version makes the next save overwrite `auto_map`."""

    def save_pretrained(self, save_directory: StrPath, *args: Any, **kwargs: Any) -> Any:
        """As in Transformers, but never writing through a link into the Hub's cache."""
        if kwargs.get("push_to_hub"):
            self._prepare_repository(kwargs.get("repo_id", Path(save_directory).name), kwargs)
        detach_from_cache(save_directory)
        return super().save_pretrained(save_directory, *args, **kwargs)  # type: ignore[misc]

    def _get_files_timestamps(self, working_dir: StrPath) -> dict[str, float]:
        # `save_pretrained(push_to_hub=True)` uploads only what is absent here or newer, and the code has to go along.
        files = Path(working_dir).iterdir()
        return {file.name: file.stat().st_mtime for file in files if not file.name.endswith(_CODE_SUFFIX)}
