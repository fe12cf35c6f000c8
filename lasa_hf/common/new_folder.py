"""The folder that a new model goes into."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..core.errors_lasa import OutputExistsError
from ..core.files_lasa import STAGING_PREFIX, StrPath, check_writable, move_into, staged

LAST_FILE = "config.json"
# Where a training run keeps everything until it has a model.
WORK_FOLDER = "unfinished"


def check_new_folder(output: StrPath) -> None:
    folder = Path(output)
    if folder.is_file() or any(not path.name.startswith(STAGING_PREFIX) for path in folder.glob("*")):
        raise OutputExistsError(f"{output} exists already. Name a new or empty folder.")
    check_writable(folder / LAST_FILE)


@contextmanager
def new_folder(output: StrPath) -> Iterator[Path]:
    """A hidden folder to fill, which then takes the name `output`."""
    with staged(Path(output).resolve()) as folder:
        folder.mkdir()
        yield folder
        _share_weights(folder)
        check_new_folder(output)  # Another run may have finished meanwhile.
    for left_by_a_kill in Path(output).glob(f"{STAGING_PREFIX}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)


def move_files(source: Path, folder: Path) -> None:
    _share_weights(source)
    move_into(source, folder)


def _share_weights(folder: Path) -> None:
    """safetensors saves for the owner alone, whatever the umask, so a server's account could not load the model."""
    for weights in folder.rglob("*.safetensors"):
        with suppress(OSError):  # Not every file system has modes.
            shutil.copymode(folder / LAST_FILE, weights)
