"""Reading compressed files, and writing files whole or not at all."""

import errno
import gzip
import lzma
import os
import shutil
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from .errors_lasa import LaSAError

StrPath = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_MOST_LINKS = 40
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class _LargeReads:
    """lzma asks for 8 KB at a time, and waits for the GIL after each: most of its time when other threads are busy."""

    def __init__(self, file: BinaryIO):
        self._file = file
        self.seek, self.seekable, self.fileno = file.seek, file.seekable, file.fileno

    def read(self, size: int) -> bytes:
        return self._file.read(max(size, 1 << 20))


@contextmanager
def open_decompressed(path: StrPath, name: str) -> Iterator[BinaryIO]:
    """Unwrap gzip or xz, going by the first bytes: the Hub's cache and users alike rename files."""
    with open(path, "rb") as file:
        start = file.peek(len(_LFS_POINTER))
        if start.startswith(_LFS_POINTER):
            raise LaSAError(f"{name} is a Git LFS pointer, not the file itself. Run `git lfs pull` in its repository.")
        stream = cast(BinaryIO, gzip.open(file)) if start.startswith(b"\x1f\x8b") else file  # noqa: SIM115
        if start.startswith(b"\xfd7zXZ\0"):
            stream = cast(BinaryIO, lzma.open(cast(BinaryIO, _LargeReads(file))))  # noqa: SIM115
        try:
            with stream:
                yield stream
        except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
            raise LaSAError(f"{name} is cut off or damaged: {error}. Copy or download it again.") from error


def check_writable(path: StrPath) -> None:
    """Raise now what `open_output` would raise for want of permission, perhaps after long work."""
    file = _destination(path)
    if isinstance(file, int):
        return
    if file.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    needed = file if file.exists() and not file.is_symlink() else next(filter(Path.exists, file.parents))
    if needed != file and not needed.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(needed))
    if not os.access(needed, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(needed))


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """Write where the shell's `>` would, but change a regular file only once its new content is complete."""
    check_writable(path)
    file = _destination(path)
    try:
        if isinstance(file, int) or (file.exists() and not file.is_file()):
            with open(file, "wb", closefd=not isinstance(file, int)) as stream:
                yield stream
        else:
            with _replacing(file) as stream:
                yield stream
    except OSError as error:
        if error.errno in NO_ROOM and error.filename is None:
            error.filename = os.fspath(path)
        raise


def write_atomically(path: StrPath, data: bytes) -> None:
    with open_output(path) as stream:
        stream.write(data)


def detach_from_cache(folder: StrPath) -> None:
    """Turn a folder's links into the Hub's cache into copies, before a library writes through them."""
    for file in list(Path(folder).glob("*")):
        if file.is_symlink() and file.is_file() and _is_cached(file):
            with open(file, "rb") as cached, open_output(file) as stream:
                shutil.copyfileobj(cached, stream)


def _links(path: StrPath) -> Iterator[Path]:
    """A path, and each one that its chain of symbolic links leads to."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        yield (path := Path(os.path.realpath(folder), name))
        if not path.is_symlink():
            return
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), os.fspath(path))


def _is_cached(path: StrPath) -> bool:
    return any(link.match("*--*/blobs/*") for link in list(_links(path))[1:])


def _destination(path: StrPath) -> Path | int:
    """The file that a path stands for, or the descriptor for the likes of /dev/stdout."""
    links = list(_links(path))
    for link in links:
        if link.name.isdecimal() and link.parent == Path(os.path.realpath("/dev/fd")):
            return int(link.name)
    # A cached file is named by its content, and other models share it. So there the link itself is replaced.
    return links[0] if _is_cached(path) else links[-1]


@contextmanager
def _replacing(file: Path) -> Iterator[BinaryIO]:
    file.parent.mkdir(parents=True, exist_ok=True)
    exists = file.exists() and not file.is_symlink()
    beside = os.access(file.parent, os.W_OK)
    temporary = Path(file.parent if beside else tempfile.gettempdir(), f".{file.name[:50]}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with open(temporary, "xb", opener=partial(os.open, mode=0o600 if exists else 0o666)) as stream:
            yield stream
        if not exists:
            temporary.replace(file)
        elif not (beside and _take_place(temporary, file)):
            _overwrite(file, temporary)
    finally:
        temporary.unlink(missing_ok=True)


def _take_place(new: Path, old: Path) -> bool:
    """Rename, unless that would part hard links or change the owner, or the file is a mount point."""
    status = old.stat()
    if status.st_nlink > 1:
        return False
    try:
        if hasattr(os, "chown"):
            os.chown(new, status.st_uid, status.st_gid)
        shutil.copystat(old, new)  # The mode, and access lists too.
        os.utime(new)
        new.replace(old)
    except OSError:
        return False
    return True


def _overwrite(file: Path, source: Path) -> None:
    """Not atomic, so the room is claimed first: a full disk then leaves the old content."""
    old_size, size = file.stat().st_size, source.stat().st_size
    with open(source, "rb") as content, open(os.open(file, os.O_WRONLY | getattr(os, "O_BINARY", 0)), "wb") as stream:
        if size > old_size and hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(stream.fileno(), old_size, size - old_size)
            except OSError:
                stream.truncate(old_size)
                raise
        shutil.copyfileobj(content, stream)
        stream.truncate()
