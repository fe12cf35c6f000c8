"""Writing a folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors_lasa import OutputExistsError
from ..core.files_lasa import StrPath, check_writable

LAST_FILE = "config.json"
# Where a training run keeps everything until it has a model.
WORK_FOLDER = "unfinished"

# Holds a lock, the new `files`, and their `names` once they are being moved. A killed run leaves it, unlocked.
_STAGING = ".lasa-staging"


def check_new_folder(output: StrPath) -> None:
    folder = Path(output)
    if folder.exists() and (not folder.is_dir() or set(os.listdir(folder)) - {_STAGING, *_half_moved(folder)}):
        raise OutputExistsError(f"{output} exists already. Name a new or empty folder.")
    check_writable(folder / LAST_FILE)


def _half_moved(folder: Path) -> list[str]:
    """What a run that was stopped in `move_files` may have put in the folder."""
    names = folder / _STAGING / "names"
    return os.listdir(names) if names.exists() and not (folder / LAST_FILE).exists() else []


def move_files(source: Path, folder: Path) -> None:
    """Move a model's files, with the one that shows it to be whole last."""
    _share_weights(source)
    for file in sorted(source.iterdir(), key=lambda file: file.name == LAST_FILE):
        if file.is_dir():  # A run that was killed in this loop may have left it.
            shutil.rmtree(folder / file.name, ignore_errors=True)
        file.replace(folder / file.name)


def _share_weights(folder: Path) -> None:
    """safetensors saves for the owner alone, whatever the umask, so a server's account could not load the model."""
    for weights in folder.rglob("*.safetensors"):
        with suppress(OSError):  # Not every file system has modes.
            shutil.copymode(folder / LAST_FILE, weights)


def _clear(work: Path, folder: Path) -> None:
    for path in (*(folder / name for name in _half_moved(folder)), work / "names", work / "files"):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


@contextmanager
def new_folder(output: StrPath) -> Iterator[Path]:
    """A hidden folder to fill, which then takes the name `output`."""
    folder = Path(output).resolve()
    # An empty folder may be a shell's working folder or a mount point, so it is filled and not replaced.
    exists = folder.exists()
    work = folder / _STAGING if exists else folder.with_name(f".{folder.name}{_STAGING}")
    staging = work / "files"
    work.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "lock").acquire(timeout=0)
    except Timeout:
        raise OutputExistsError(f"Another run is writing {output}.") from None
    with lock:
        try:
            check_new_folder(output)
            _clear(work, folder)
            staging.mkdir()
            yield staging
            if exists:
                (work / "names").mkdir()
                for name in os.listdir(staging):
                    (work / "names" / name).touch()
                move_files(staging, folder)
            else:
                _share_weights(staging)
                staging.rename(folder)
        finally:
            _clear(work, folder)
            shutil.rmtree(work, ignore_errors=True)
