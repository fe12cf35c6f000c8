"""Writing a folder whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.files_lasa import StrPath, temporary_sibling


def check_new_folder(output: StrPath) -> None:
    folder = Path(output)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{output} exists already. Name a new or empty folder.")


@contextmanager
def new_folder(output: StrPath) -> Iterator[Path]:
    """A hidden folder to fill, which then takes the name `output`."""
    folder = Path(output).resolve()
    staging = temporary_sibling(folder)
    staging.mkdir(parents=True)
    try:
        yield staging
        if folder.exists():
            folder.rmdir()
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
