import errno
import os
import stat
import sys
import tempfile
from pathlib import Path

import pytest
from transformers import AutoModel, AutoTokenizer

from lasa_hf.common.new_folder import check_new_folder, new_folder
from lasa_hf.core.files_lasa import check_writable, open_output, write_atomically
from tests import tiny

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture
def old(tmp_path):
    (file := tmp_path / "out").write_text("old content")
    return file


@pytest.fixture
def as_user():
    """A folder, and a function that runs another in it without root's rights and says whether it passed."""

    def run(action):
        if (child := os.fork()) == 0:
            try:
                if os.geteuid() == 0:
                    os.setgid(NOBODY)
                    os.setuid(NOBODY)
                action()
                os._exit(0)
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder), run


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_a_file_keeps_its_mode_and_changes_all_at_once(old, mode):
    old.chmod(mode)
    os.utime(old, (0, 0))
    with open(old) as reader, open_output(old) as stream:
        stream.write(b"new")
        stream.flush()
        assert old.read_text() == "old content"
        assert not any(path.stat().st_mode & 0o077 for path in old.parent.iterdir() if path != old)
        write_atomically(old, b"other")
        assert reader.read() == "old content"
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", mode)
    assert old.stat().st_mtime > 0
    assert os.listdir(old.parent) == ["out"]


def test_a_new_file_has_the_usual_mode_and_any_length_of_name(old):
    write_atomically(new := old.parent / "deep" / ("n" * 255), b"new")
    assert new.stat().st_mode == old.stat().st_mode


@as_root
def test_a_file_keeps_its_owner_whoever_writes_it(as_user):
    folder, run = as_user
    (file := folder / "out").touch()
    file.chmod(0o666)
    os.chown(file, 1234, 4321)
    write_atomically(file, b"by root")
    run(lambda: write_atomically(file, b"user"))
    assert (file.read_text(), file.stat().st_uid, file.stat().st_gid) == ("user", 1234, 4321)


@pytest.mark.parametrize("target", ["out", "dangling"])
def test_symbolic_links_are_written_through(old, target):
    (first := old.with_name("first")).symlink_to("second")
    old.with_name("second").symlink_to(target)
    write_atomically(first, b"new")
    assert first.is_symlink()
    assert old.with_name(target).read_text() == "new"


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match="symbolic links"):
        check_writable(tmp_path / "loop")


@pytest.mark.parametrize("content", ["", "new", "new and longer content"])
def test_hard_links_stay_together(old, content):
    (twin := old.with_name("twin")).hardlink_to(old)
    write_atomically(old, content.encode())
    assert twin.read_text() == content


@pytest.mark.parametrize("linked", [False, True])
def test_a_failure_leaves_the_old_content_and_names_the_file(old, linked):
    if linked:
        old.with_name("twin").hardlink_to(old)

    def fill_the_disk():
        with open_output(old) as stream:
            stream.write(b"half")
            raise OSError(errno.ENOSPC, "full")

    with pytest.raises(OSError, match=str(old)):
        fill_the_disk()
    assert old.read_text() == "old content"
    assert len(os.listdir(old.parent)) == 1 + linked


def test_a_fifo_is_written_into(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(fifo, b"new")
        assert reader.read() == b"new"
    assert fifo.is_fifo()


def test_a_descriptors_name_adds_to_what_the_shell_opened(old):
    with open(old, "a") as redirected:
        write_atomically(f"/dev/fd/{redirected.fileno()}", b", new")
        redirected.write(", later")
    assert old.read_text() == "old content, new, later"


def test_the_files_own_rights_decide_not_its_folders(as_user):
    folder, run = as_user

    def attempt():
        (locked := folder / "locked").mkdir()
        for file in (folder / "read-only", locked / "writable"):
            file.write_text("old content")
        (folder / "read-only").chmod(0o444)
        locked.chmod(0o555)
        write_atomically(locked / "writable", b"new")
        for refused in (folder / "read-only", locked / "new", locked / "deep" / "new"):
            for action in (check_writable, lambda path: write_atomically(path, b"new")):
                with pytest.raises(PermissionError):
                    action(refused)
        with pytest.raises(PermissionError):
            check_new_folder(locked / "new")

    run(attempt)
    assert [(folder / name).read_text() for name in ("read-only", "locked/writable")] == ["old content", "new"]


@pytest.fixture
def cached(base_folder, tmp_path):
    """A checkpoint made of links into the Hub's cache, and a function that reads all that the cache holds."""
    blobs, snapshot = tmp_path / "models--a--b" / "blobs", tmp_path / "models--a--b" / "snapshots" / "1"
    for folder in (blobs, snapshot, tmp_path / "mine"):
        folder.mkdir(parents=True)
    for number, file in enumerate(Path(base_folder()).iterdir()):
        (blobs / str(number)).write_bytes(file.read_bytes() + b"\n" * (file.suffix in (".py", ".json")))
        (snapshot / file.name).symlink_to(f"../../blobs/{number}")
        (tmp_path / "mine" / file.name).symlink_to(snapshot / file.name)
    return tmp_path / "mine", lambda: [file.read_bytes() for file in sorted([*blobs.iterdir(), *snapshot.iterdir()])]


def test_saving_a_dictionary_leaves_the_hubs_cache_alone(cached):
    folder, read_cache = cached
    before, dictionary = read_cache(), type(tiny.dictionary())(["some other"])
    dictionary.save(folder / "dictionary.lasa.gz")
    assert read_cache() == before
    assert type(dictionary).load(folder / "dictionary.lasa.gz") == dictionary


@pytest.mark.parametrize("loader", [AutoModel, AutoTokenizer])
def test_saving_a_checkpoint_leaves_the_hubs_cache_alone(cached, loader):
    folder, read_cache = cached
    before = read_cache()
    loader.from_pretrained(folder).save_pretrained(save_directory=folder)
    assert read_cache() == before
    loader.from_pretrained(folder)


def test_weights_are_as_readable_as_the_rest_of_a_checkpoint(base_folder):
    assert len({file.stat().st_mode for file in Path(base_folder()).iterdir()}) == 1


@pytest.mark.parametrize("exists", [False, True])
def test_a_killed_run_leaves_nothing_in_the_next_ones_way(tmp_path, exists):
    output = tmp_path / "out"
    if exists:
        output.mkdir()
    if (child := os.fork()) == 0:
        try:
            with new_folder(output) as staging:
                (staging / "stale").touch()
                os.kill(os.getpid(), 9)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 9
    check_new_folder(output)
    with new_folder(output) as staging:
        (staging / "config.json").touch()
    assert os.listdir(output) == ["config.json"]


@pytest.mark.parametrize("name", ["new", "."])
def test_of_two_runs_the_first_to_finish_keeps_the_folder(tmp_path, name):
    def overtaken():
        with new_folder(tmp_path / name) as slow:
            (slow / "config.json").write_text("slow")
            with new_folder(tmp_path / name) as quick:
                (quick / "config.json").write_text("quick")

    with pytest.raises(FileExistsError, match="exists already"):
        overtaken()
    assert [file.read_text() for file in (tmp_path / name).iterdir()] == ["quick"]
