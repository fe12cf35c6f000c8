"""Replacing the term list of a saved model. No other file records which terms it holds, so one rename does it."""

import json
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

from ..core.errors_lasa import LaSAError, MissingFileError
from ..core.files_lasa import StrPath, check_writable
from ..core.term_list_lasa import TERMS_FILE, TermList, read_entries
from .loading import Terms, to_term_list

_SETTINGS = "tokenizer_config.json"
_REPLACED = "- The term list was replaced after training, and the scores were not measured again."


def set_terms(model: StrPath, terms: Terms) -> dict[str, int | None]:
    """Replace the list in a model's folder, and in its `adapter` folder. The weights stay as they are.

    Args:
        model: The folder of a checkpoint, an adapter or an ONNX export that was trained with a list.
        terms: A `TermList`, a mapping from terms to types, a path, or a list of these. The model must know the types.

    Returns:
        The number of `terms`, and of those `added` and `removed`: `None` if the old list was missing or damaged.
    """
    from ..core.term_ids_lasa import check_known_types  # It brings NumPy, which reading a list does not wait for.

    if not Path(model, _SETTINGS).is_file():
        raise MissingFileError(
            f"{model} is not a model's folder: there is no {Path(model, _SETTINGS)}. Download one on the Hub first."
        )
    folders = [folder for folder in (Path(model), Path(model, "adapter")) if (folder / _SETTINGS).is_file()]
    new = to_term_list(terms)
    for folder in folders:
        check_known_types(new, _term_types(folder / _SETTINGS))
        check_writable(folder / f"new-{TERMS_FILE}")
    olds = [_saved_terms(folder / TERMS_FILE) for folder in folders]
    for folder, old in zip(folders, olds, strict=True):
        if old != new:
            # First, so that an interruption cannot leave old scores standing for a new list.
            _note_in_card(folder / "README.md")
            _replace(folder / TERMS_FILE, new._gzipped)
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
        _replace(card, b"".join(lines))


def _replace(file: Path, data: bytes) -> None:
    """By a rename even where the file is a link, whose content other models share."""
    temporary = file.with_name(f".{file.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with open(temporary, "xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        shutil.copymode(file if file.exists() else file.with_name(_SETTINGS), temporary)
        temporary.replace(file)
    finally:
        temporary.unlink(missing_ok=True)
