"""Reading compressed files, and writing files and folders whole or not at all."""

import errno
import gzip
import hashlib
import lzma
import os
import shutil
import stat
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO, cast

from .errors_lasa import LaSAError

StrPath = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
STAGING_PREFIX = ".lasa-staging"

# Names for what the shell has opened, which may be a regular file that it is adding to.
_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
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


def compressed(data: bytes, suffix: str) -> bytes:
    """As a file name that ends in `suffix` promises. The same data always gives the same bytes."""
    if suffix == ".gz":
        return gzip.compress(data, compresslevel=6, mtime=0)
    return lzma.compress(data) if suffix == ".xz" else data


def files_checksum(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        with open(path, "rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@contextmanager
def staged(target: Path, keep_links: bool = True) -> Iterator[Path]:
    """A path to make a file or a folder at, which then becomes `target`. After an error, `target` is as it was.

    Without `keep_links`, a file's other names keep the old content.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    # An existing folder may be a mount point or a shell's working folder, so it is filled from within.
    near = target if target.is_dir() else target.parent
    with tempfile.TemporaryDirectory(prefix=STAGING_PREFIX, dir=near if os.access(near, os.W_OK) else None) as work:
        yield (new := Path(work, "new"))
        if target.is_dir():
            move_into(new, target)
        elif target.is_symlink() or not target.exists() or (not keep_links and target.stat().st_nlink > 1):
            os.replace(new, target)
        elif not _take_place(new, target):
            _copy_into(new, target)


def move_into(source: Path, folder: Path) -> None:
    """Move a model's files, with config.json last: it shows the model to be whole."""
    for file in sorted(source.iterdir(), key=lambda file: file.name == "config.json"):
        if file.is_dir():  # A run that was killed in this loop may have left it.
            shutil.rmtree(folder / file.name, ignore_errors=True)
        os.replace(file, folder / file.name)


def _take_place(new: Path, old: Path) -> bool:
    """Rename, unless that would part hard links or change the owner, or the file is a mount point."""
    with suppress(OSError):
        if (status := old.stat()).st_nlink == 1:
            if hasattr(os, "chown"):
                os.chown(new, status.st_uid, status.st_gid)
            shutil.copystat(old, new)  # The mode, and access lists too.
            os.utime(new)
            os.replace(new, old)
    return not new.exists()


def _copy_into(new: Path, old: Path) -> None:
    with open(new, "rb") as content, open(old, "r+b") as stream:
        if hasattr(os, "posix_fallocate") and (size := new.stat().st_size):
            os.posix_fallocate(stream.fileno(), 0, size)  # So that a full disk leaves the old content.
        shutil.copyfileobj(content, stream)
        stream.truncate()


def check_writable(path: StrPath) -> None:
    """Raise now what `open_output` would raise for want of permission, perhaps after long work."""
    if (file := destination(path)) is None:
        return
    needed = file if file.exists() and not file.is_symlink() else next(filter(Path.exists, file.parents))
    if needed.is_dir() == (needed == file):
        number = errno.EISDIR if needed == file else errno.ENOTDIR
        raise OSError(number, os.strerror(number), str(needed))
    if not os.access(needed, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(needed))


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """Write where the shell's `>` would, but change a regular file only once its new content is complete."""
    check_writable(path)
    file = destination(path)
    try:
        with staged(file) if file else nullcontext(path) as new, open(new, "ab") as stream:
            yield stream
    except OSError as error:
        if error.errno in NO_ROOM:
            error.filename = error.filename or os.fspath(path)
        raise


def write_atomically(path: StrPath, data: bytes) -> None:
    with open_output(path) as stream:
        stream.write(data)


def detach_from_cache(folder: StrPath) -> None:
    """Turn a folder's links into the Hub's cache into copies, before a library writes through them."""
    for file in list(Path(folder).glob("*")):
        if file.is_file() and _links_to_cache(file):
            with staged(file) as copy:
                shutil.copyfile(file, copy)


def _links_to_cache(file: Path) -> bool:
    """Each link of a chain counts, since the cache may itself link to a store elsewhere."""
    if not file.is_symlink():
        return False
    target = file.parent / file.readlink()
    return (target.parent.resolve() / target.name).match("*--*/blobs/*") or _links_to_cache(target)


def destination(path: StrPath) -> Path | None:
    """The file that a path stands for, or `None` for a pipe, a device or the likes of /dev/stdout."""
    file = Path(path).absolute()
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_IFMT(file.stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR) or str(file).startswith(_DESCRIPTORS):
            return None
    # A cached file is named by its content, and other models share it. So there the link itself is replaced.
    return file if _links_to_cache(file) else file.resolve()
