"""What a format is."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ...common.input_file import InputFile
from ...core.errors_lasa import LaSAError
from ...tasks import Task
from ..options import ReadOptions
from ..table import Table


@dataclass(frozen=True)
class Request:
    """What the user says of the data, and what a model or the training split leads one to expect."""

    options: ReadOptions
    known: Task | None = None
    needs_labels: bool = False
    # The key to read, in a file that holds several splits.
    split: str = ""

    @property
    def expected_columns(self) -> tuple[str, ...]:
        return self.options.named_columns + (self.known.texts + self.known.label if self.known else ())


class Format:
    """Recognises its files, and reads their rows. It knows nothing of what will be trained."""

    name: str  # As `input_format` takes it.
    suffixes: tuple[str, ...] = ()
    # Whether a suffix rules out the formats that do not share it. People call anything .txt or .tsv.
    trusts_suffix = True
    # How the files of a binary format begin.
    signatures: tuple[bytes, ...] = ()
    # Whether the file names its columns, so that `text` can.
    names_columns = True

    def claims(self, file: InputFile, request: Request) -> bool:
        """Whether this file is mine."""
        return file.suffix in self.suffixes

    def is_sure(self, file: InputFile, request: Request) -> bool:
        """Whether the claim holds even where running text is expected."""
        return True

    def read(self, file: InputFile, request: Request) -> Table:
        raise LaSAError(f"`input_format={self.name!r}` takes a folder, and {file.name} is a file.")

    def claims_folder(self, folder: Path, request: Request) -> bool:
        """Whether this folder as a whole is one table of mine."""
        return False

    def read_folder(self, folder: Path, request: Request) -> Table:
        raise NotImplementedError


def filled_lines(file: InputFile) -> Iterator[tuple[str, str]]:
    numbered = enumerate(file.lines(), start=1)
    return ((f"line {number}", line.removesuffix("\n")) for number, line in numbered if line.strip())


@contextmanager
def reporting_damage(file: InputFile, form: str) -> Iterator[None]:
    # A damaged file fails with an error of whichever parser meets the damage: zip, XML, Thrift or a codec.
    try:
        yield
    except LaSAError:
        raise
    except Exception as error:
        raise LaSAError(f"{file.name} is damaged, or is not {form}: {error}") from error
