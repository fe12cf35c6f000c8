"""Where data comes from: a file, a folder of splits, a Hub data set, or objects in memory."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, Union

from ..common.input_file import STANDARD_INPUT, InputFile, content_suffix
from ..common.messages import listed, listed_quoted, quoted, warn
from ..core.errors_lasa import ArgumentTypeError, LaSAError, MissingFileError
from ..core.files_lasa import StrPath
from ..tasks import Task
from .dialects import in_plain_terms
from .folders import ROLES, SHARD, Files, are_documents, folder_splits, role_of
from .formats import is_data_suffix, named_format, read_table
from .formats.base import Request
from .formats.documents import is_document
from .formats.json_records import keys_with_rows
from .formats.parquet import BATCH_ROWS, class_names
from .frames import is_frame, native, read_frame
from .names import namesakes
from .options import ReadOptions
from .table import Row, Table, as_record, numbered, table_of_records

if TYPE_CHECKING:
    from datasets import Dataset, DatasetDict
    from pandas import DataFrame, Series

Data: TypeAlias = Union[
    StrPath, "Dataset", "DatasetDict", "DataFrame", "Series", Sequence[StrPath | Mapping[str, Any]]
]

_HUB_NAME = re.compile(r"[\w.-]+/[\w.-]+", re.ASCII)


class Origin(NamedTuple):
    """Where a split comes from, as a model card states it."""

    name: str
    hub_name: str | None
    config: str | None
    split: str | None


class Source:
    """The splits of some data, each read only when asked for. A single file is one split."""

    def __init__(self, data: Data, options: ReadOptions):
        named_format(options.input_format)
        self._options = options
        self.hub_name: str | None = None
        self._splits: Mapping[str, Any]
        self._folder: Path | None = None
        if not isinstance(data, str | os.PathLike):
            self.name = "the data set"
            self._splits = data if isinstance(data, Mapping) else {"": data}
            return
        self.name = os.fspath(data)
        path = Path(data)
        if path.is_dir():
            self._folder, self._splits = path, _folder_splits(path, Request(options))
        elif path.exists() or self.name == STANDARD_INPUT:
            self._splits = dict.fromkeys(_splits_in_file(path, options), Files([self.name]))
        elif _HUB_NAME.fullmatch(self.name) and not is_data_suffix(content_suffix(path)) and not path.parent.exists():
            self.hub_name = self.name
            self._splits = _hub_splits(self.name, options.config)
        else:
            raise MissingFileError(f"{self.name} does not exist.")

    def __contains__(self, split: object) -> bool:
        return isinstance(split, str) and any(split in (name, role_of(name)) for name in self._splits)

    @property
    def files(self) -> list[Path]:
        """The data files of all splits."""
        paths = (path for part in self._splits.values() if isinstance(part, Files) for path in part)
        return [Path(path) for path in paths if not isinstance(path, InputFile) and os.path.isfile(path)]

    def find(self, role: str, advice: str) -> str | None:
        """The name of the split that plays this role, if there is one."""
        found = [split for split in self._splits if role_of(split) == role]
        if len(found) > 1 and role not in found:
            raise LaSAError(f"{self.name} has several {role} splits: {listed_quoted(found)}. {advice}")
        return role if role in found else next(iter(found), None)

    def choose(self, split: str | None, role: str | None, advice: str = "Name one with `split`.") -> str:
        """The split that was asked for; or else the one with this role, or the only one."""
        if split is None:
            split = next(iter(self._splits)) if len(self._splits) == 1 else role and self.find(role, advice)
            if split is None and self._folder and are_documents(self._splits, self._folder):
                split, self._splits = "", {"": Files([self._folder])}
        elif "" in self._splits:
            raise LaSAError(f"{self.name} has no splits, so `split` does not apply.")
        elif split not in self._splits and split in ROLES:
            split = self.find(split, advice)
        if split is None or split not in self._splits:
            documents = [path.name for path in self.files if is_document(path) and not role_of(path.name)]
            if documents and (tables := [path.name for path in self.files if not is_document(path)]):
                advice += (
                    f" If {listed_quoted(tables, 3)} has the labels of texts in {listed_quoted(documents, 3)}, that "
                    "layout is not read: write each text with its labels in one row, or give each a brat .ann file."
                )
            raise LaSAError(f"{self.name} has the splits {listed_quoted(list(self._splits))}. {advice}")
        return split

    def origin(self, split: str) -> Origin:
        config = (self._options.config or self._splits[split].config_name) if self.hub_name else None
        return Origin(self.hub_name or Path(self.name).absolute().name, self.hub_name, config, split or None)

    def open(self, split: str, known: Task | None, needs_labels: bool, quiet: bool = False) -> Table:
        """`quiet` is for a second reading, whose warnings have been given."""
        part, request = self._splits[split], Request(self._options, known, needs_labels, "" if self._folder else split)
        if isinstance(part, Files):
            if isinstance(part[0], str) and (part[0] == STANDARD_INPUT or not os.path.isfile(part[0])):
                part[0] = InputFile(part[0], self._options.encoding)  # A pipe can be opened only once.
            table = _join([read_table(path, request) for path in part])
        elif _is_dataset(part):
            table = _read_dataset(part, f"{self.name} ({split})" if split else self.name)
        elif is_frame(part):
            table = read_frame(part)
        elif isinstance(part, Sequence):
            table = _read_list(part)
        else:
            raise ArgumentTypeError(
                f"Data is a path, a Hub name, a DataFrame, a Series, a Dataset or a list, not {type(part).__name__}."
            )
        table = in_plain_terms(table, request)
        for caution in () if quiet else table.cautions:
            warn(caution)
        if not quiet and (groups := [" and ".join(map(quoted, group[:3])) for group in namesakes(table.columns)]):
            warn(f"{table.name} has columns of the same name, which are kept apart: {listed(groups)}.")
        if not table.sample:
            raise LaSAError(f"{table.name} holds no rows.")
        return table


def _is_dataset(value: object) -> bool:
    """`datasets` takes a second to import, and whoever has one of its objects has waited for that."""
    return "datasets" in sys.modules and isinstance(value, sys.modules["datasets"].Dataset)


def _read_dataset(dataset: "Dataset", name: str) -> Table:
    def rows() -> Iterator[Row]:
        return numbered(row for batch in dataset.with_format("arrow").iter(BATCH_ROWS) for row in batch.to_pylist())

    return Table(name, "data set", dataset.column_names, rows, class_names=class_names(dataset.features))


def _read_list(items: Sequence[Any]) -> Table:
    records = []
    for item in items:
        if (record := as_record(item)) is None:
            raise ArgumentTypeError(f"A row is a str or a dict, not {type(item).__name__}.")
        records.append({name: native(cell) for name, cell in record.items()})
    return table_of_records("the list", "Python objects", lambda: numbered(records))


def _splits_in_file(path: Path, options: ReadOptions) -> list[str]:
    if content_suffix(path) != ".json" or options.input_format not in (None, "json") or not path.is_file():
        return [""]
    keys = keys_with_rows(InputFile(path, options.encoding))
    roles = set(map(role_of, keys))
    return keys if len(roles) > 1 and None not in roles else [""]


def _folder_splits(folder: Path, request: Request) -> Mapping[str, Any]:
    if (folder / "dataset_dict.json").exists() or (folder / "state.json").exists():
        import datasets

        saved = datasets.load_from_disk(str(folder.absolute()))
        return saved if isinstance(saved, Mapping) else {"": saved}
    return folder_splits(folder, request)


def _hub_splits(name: str, config: str | None) -> Mapping[str, Any]:
    import datasets

    try:
        return datasets.load_dataset(name, config)
    except Exception as error:  # The network, the Hub and each format's loader have their own kinds.
        advice = " Name one with `config`." if "config" in str(error).lower() else ""
        raise LaSAError(f"{name} is no file here, and did not load as a Hub data set: {error}{advice}") from error


def _join(shards: list[Table]) -> Table:
    first = shards[0]
    if len(shards) == 1:
        return first
    for shard in shards:
        if set(shard.columns) != set(first.columns):
            raise LaSAError(f"{shard.name} has other columns than {first.name}.")

    def rows() -> Iterator[Row]:
        for shard in shards:
            yield from (Row(f"{Path(shard.name).name}, {place}", cells) for place, cells in shard.rows())

    cautions = [caution for shard in shards for caution in shard.cautions]
    return replace(first, name=SHARD.sub("-*", first.name), rows=rows, cautions=cautions)
