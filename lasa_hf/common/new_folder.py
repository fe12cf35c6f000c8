"""Writing a folder whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors_lasa import OutputExistsError
from ..core.files_lasa import StrPath, temporary_sibling

LAST_FILE = "config.json"
# Where a training run keeps everything until it has a model.
WORK_FOLDER = "unfinished"


def check_new_folder(output: StrPath) -> None:
    folder = Path(output)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise OutputExistsError(f"{output} exists already. Name a new or empty folder.")


def move_files(source: Path, folder: Path) -> None:
    """Move a model's files, with the one that shows it to be whole last."""
    for file in sorted(source.iterdir(), key=lambda file: file.name == LAST_FILE):
        if file.is_dir():  # A run that was killed in this loop may have left it.
            shutil.rmtree(folder / file.name, ignore_errors=True)
        file.replace(folder / file.name)


@contextmanager
def new_folder(output: StrPath) -> Iterator[Path]:
    """A hidden folder to fill, which then takes the name `output`."""
    folder = Path(output).resolve()
    # An empty folder may be a shell's working folder or a mount point, so it is filled and not replaced.
    exists = folder.exists()
    staging = temporary_sibling(folder / folder.name if exists else folder)
    staging.mkdir(parents=True)
    try:
        yield staging
        if exists:
            move_files(staging, folder)
        else:
            staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
