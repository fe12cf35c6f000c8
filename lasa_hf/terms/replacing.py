"""Replacing the term list of a saved model. No other file records which terms it holds, so one rename does it."""

import json
import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..common.messages import logger
from ..core.errors_lasa import LaSAError, MissingFileError
from ..core.files_lasa import StrPath, check_writable, staged
from ..core.term_list_lasa import TERMS_FILE, TermList, read_entries
from .loading import Terms, to_term_list

_SETTINGS = "tokenizer_config.json"
# Uploads pass over this folder, so a term that was taken out is not published.
_OWN_FOLDER = ".cache/huggingface"
_REPLACED = "- The term list was replaced after training, and the scores were not measured again."


def set_terms(model: StrPath, terms: Terms, *, encoding: str | None = None) -> dict[str, int | None]:
    """Replace the list in a model's folder, and in its `adapter` folder. The weights stay as they are.

    Calls on one folder take turns. The old list is kept as `.cache/huggingface/previous-terms.lasa.gz`.

    Args:
        model: The folder of a checkpoint, an adapter or an ONNX export that was trained with a list.
        terms: A `TermList`, a mapping from terms to types, a path, or a list of these. The model must know the types.
        encoding: That of the files, if it is not detected rightly.

    Returns:
        The number of `terms`, and of those `added` and `removed`: `None` if the old list was missing or damaged.
    """
    from filelock import FileLock

    if not Path(model, _SETTINGS).is_file():
        raise MissingFileError(
            f"{model} is not a model's folder: there is no {Path(model, _SETTINGS)}. Download one on the Hub first."
        )
    (own := Path(model, _OWN_FOLDER)).mkdir(parents=True, exist_ok=True)
    (own / ".gitignore").write_text("*")
    with FileLock(own / "terms.lock"):  # Before the lists are read, since the model's own may be among them.
        new = to_term_list(terms, encoding)
        if not new and not isinstance(terms, TermList | Mapping):
            raise LaSAError(f"There are no terms to put in place of those of {model}, so its list is kept.")
        return _set(Path(model), new)


def _set(model: Path, new: TermList) -> dict[str, int | None]:
    from ..core.term_ids_lasa import check_known_types  # It brings NumPy, which reading a list does not wait for.

    folders = [folder for folder in (model, model / "adapter") if (folder / _SETTINGS).is_file()]
    for folder in folders:
        check_known_types(new, _term_types(folder / _SETTINGS))
        check_writable(folder / f"new-{TERMS_FILE}")
    olds = [_saved_terms(folder / TERMS_FILE) for folder in folders]
    if olds[0] != new and (file := model / TERMS_FILE).exists():
        _replace(copy := model / _OWN_FOLDER / f"previous-{TERMS_FILE}", file.read_bytes(), like=file)
        logger.info(f"Kept the old list as {copy}.")
    for folder, old in zip(folders, olds, strict=True):
        if old != new:
            # First, so that an interruption cannot leave old scores standing for a new list.
            _note_in_card(folder / "README.md")
            _replace(folder / TERMS_FILE, new._gzipped, like=folder / _SETTINGS)
    if (before := olds[0]) is None:
        return {"terms": len(new), "added": None, "removed": None}
    together = len(before | new)
    return {"terms": len(new), "added": together - len(before), "removed": together - len(new)}


def _term_types(settings: Path) -> list[str] | None:
    try:
        return json.loads(settings.read_bytes()).get("term_types")
    except (ValueError, AttributeError) as error:
        raise LaSAError(f"{settings} is cut off or damaged: {error}. Copy or download it again.") from error


def _saved_terms(path: Path) -> TermList | None:
    with suppress(LaSAError, FileNotFoundError):
        return TermList._from_entries(read_entries(path, str(path)))
    return None


def _note_in_card(card: Path) -> None:
    """Below the line in which `train` says which list the scores were measured with."""
    from ..core.term_ids_lasa import PUBLISHED

    lines = card.read_bytes().splitlines(keepends=True) if card.is_file() else []
    at = next((number for number, line in enumerate(lines) if PUBLISHED.encode() in line), None)
    if at is not None and not any(_REPLACED.encode() in line for line in lines):
        line_end = b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
        lines[at] = lines[at].rstrip(b"\r\n") + line_end + _REPLACED.encode() + line_end
        _replace(card, b"".join(lines), like=card)


def _replace(file: Path, data: bytes, like: Path) -> None:
    """A link is replaced, since other models share its content. A new file gets the mode of `like`."""
    with staged(file, keep_links=False) as new, open(new, "xb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
        shutil.copymode(file if file.exists() else like, new)
