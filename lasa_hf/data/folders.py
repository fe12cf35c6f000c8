"""What a folder holds: a file or a folder for each split, or the documents of one table."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..common.input_file import InputFile, content_suffix
from ..core.errors_lasa import LaSAError
from .formats import folder_format, is_data_suffix
from .formats.base import Request
from .formats.documents import files_in, is_about_the_data, is_document, is_hidden

ROLES = {
    "train": {"train", "training"},
    "validation": {"validation", "valid", "val", "dev", "devel", "eval", "testa"},
    "test": {"test", "testb"},
}
SHARD = re.compile(r"-\d{5}-of-\d{5}.*")


class Files(list[Path | str | InputFile]):
    """The shards of one split."""


def role_of(split: str) -> str | None:
    words = set(re.split(r"[\W_]+", split.lower()))
    return next((role for role, names in ROLES.items() if words & names), None)


def _is_prose(path: Path) -> bool:
    return content_suffix(path) == ".txt"


def _data_files(folder: Path) -> list[Path]:
    # Hub repositories keep their files in data/.
    paths = (path for path in sorted([*folder.glob("*"), *folder.glob("data/*")]) if not is_hidden(path.name))
    return [
        path
        for path in paths
        if (is_data_suffix(suffix := content_suffix(path)) or role_of(suffix or path.name))
        and path.is_file()
        and not (_is_prose(path) and is_about_the_data(path))
    ]


def _stem(path: Path) -> str:
    suffix = content_suffix(path)
    return path.name[: path.name.lower().rindex(suffix)] if is_data_suffix(suffix) else path.name


def _file_splits(folder: Path, paths: Iterable[Path]) -> dict[str, Files]:
    groups: dict[Path, Files] = {}
    for path in paths:
        groups.setdefault(path.with_name(SHARD.sub(content_suffix(path), path.name)), Files()).append(path)
    stems = Counter(map(_stem, groups))
    return {
        _stem(path) if stems[_stem(path)] == 1 else str(path.relative_to(folder)): files
        for path, files in groups.items()
    }


def _subfolder_splits(folder: Path, request: Request) -> dict[str, Files]:
    """A class can be called "training" too, but then it holds only documents, and its siblings have no roles."""
    subfolders = [path for path in sorted(folder.iterdir()) if path.is_dir() and not is_hidden(path.name)]
    splits, is_sure = {}, all(role_of(path.name) for path in subfolders)
    for path in (path for path in subfolders if role_of(path.name)):
        files = _data_files(path)
        if folder_format(path, request):
            splits[path.name], is_sure = Files([path]), True
        elif tables := [file for file in files if not _is_prose(file)]:
            splits[path.name], is_sure = Files(tables), True
        elif any(map(is_document, files_in(path))):
            splits[path.name] = Files(files if len(files) == 1 else [path])
    return splits if is_sure else {}


def are_documents(splits: Iterable[str], folder: Path) -> bool:
    """Whether a folder's files, which could each be named as a split, are also documents to be read together."""
    files = _data_files(folder)
    return bool(files) and all(map(_is_prose, files)) and not all(map(role_of, splits))


def folder_splits(folder: Path, request: Request) -> dict[str, Files]:
    files = _data_files(folder)
    roles = [role_of(path.name) for path in files]
    if request.options.input_format and folder_format(folder, request):
        return _subfolder_splits(folder, request) or {"": Files([folder])}
    # Among brat's documents, a name such as test_3.txt gives no role.
    if any(folder.glob("*.ann")) and not (all(roles) and len(set(roles)) == len(roles) > 1):
        files, roles = [path for path in files if not _is_prose(path) and role_of(path.name)], []
    if any(roles) or not all(map(_is_prose, files)):
        return _file_splits(folder, files)
    if splits := _subfolder_splits(folder, request):
        return splits
    if len(files) == 1 or (files and not folder_format(folder, request)):
        return _file_splits(folder, files)
    if folder_format(folder, request) or any(path.suffix and is_document(path) for path in files_in(folder)):
        return {"": Files([folder])}
    raise LaSAError(f"{folder} holds no data files, such as train.csv.")
