"""`lasa init`, `run`, `segment` and `dictionary`."""

import gzip
import json
import lzma
import signal
import sys

import pytest
from transformers import AutoTokenizer

from lasa_cli.main import main
from lasa_hf import PhraseDictionary
from tests.processes import forked_python, python


@pytest.fixture
def lasa(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.txt").write_text("to new\n")
    (tmp_path / "corpus.txt").write_text("New York is big.\nnew york is\n")

    def call(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return call


def test_help_does_not_import_torch(tmp_path):
    result = python("-X", "importtime", "-m", "lasa_cli", "--help", cwd=tmp_path)
    assert "lasa train" in result.stdout
    assert "argparse" in result.stderr
    assert "torch" not in result.stderr


@pytest.mark.parametrize("arguments", ["--vers", "segment text --js", "dictionary --he"])
def test_flags_are_not_abbreviated(lasa, arguments):
    with pytest.raises(SystemExit, match="2"):
        lasa(*arguments.split())


def test_segment(lasa):
    assert lasa("segment", "She moved to New York.", "") == (0, "[She moved to] [New York] [.]\n\n", "")
    status, out, _ = lasa("segment", "--json", "--dictionary", "list.txt", "to New York")
    assert (status, json.loads(out)) == (0, ["to New", "York"])


def test_text_cannot_steer_the_terminal(lasa):
    assert lasa("segment", "New\x1bYork \udc80")[1] == "[New\\x1bYork] [\\udc80]\n"


def test_init(lasa, encoder_folder):
    assert lasa("init", encoder_folder(), "deep/out", "--dictionary", "list.txt")[0] == 0
    assert AutoTokenizer.from_pretrained("deep/out").segment("to New York") == ["to New", "York"]
    assert lasa("init", encoder_folder(), "deep/out") == (
        1,
        "",
        "lasa: error: deep/out exists already. Name a new or empty folder.\n",
    )


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress])
def test_dictionary_build_and_info(lasa, tmp_path, compress):
    (tmp_path / "corpus.txt").write_bytes(compress((tmp_path / "corpus.txt").read_bytes()))
    options = ["--min-count", 2, "--max-size", 2, "--source", "Notes", "--memory-limit", "2GiB"]
    assert lasa("dictionary", "build", "corpus.txt", "--output", "d.lasa.gz", *options)[0] == 0
    assert dict(PhraseDictionary.load("d.lasa.gz").items()) == {"new york": 2, "new york is": 2}
    facts = dict(line.split(":", 1) for line in lasa("dictionary", "info", "d.lasa.gz")[1].splitlines())
    assert (facts["Phrases"].strip(), facts["Source"].strip()) == ("2", "Notes")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("segment --dictionary absent.txt text", "absent.txt: No such file or directory."),
        ("dictionary info .", ".: Is a directory."),
        ("dictionary build --output d", "Name a corpus"),
        ("dictionary build absent --output d", "absent does not exist."),
        ("dictionary build corpus.txt --output d", "No phrase occurs 11 times or more."),
        ("dictionary build corpus.txt --output corpus.txt", "corpus.txt is part of the input."),
        ("dictionary build corpus.txt --output list.txt/d", "{tmp_path}/list.txt: Not a directory"),
        ("dictionary build corpus.txt --output d --memory-limit 1MB", "The memory limit has to be at least"),
    ],
)
def test_a_users_error_is_one_line_and_changes_nothing(lasa, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = lasa(*arguments.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert err.startswith(f"lasa: error: {message.format(tmp_path=tmp_path)}")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_killed_build_leaves_no_file(lasa, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("lasa_hf.phrases.counting.NgramCounter._count", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        lasa("dictionary", "build", "corpus.txt", "--output", "d")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.txt", "list.txt"]


@pytest.mark.parametrize("arguments", [["--help", "-x", "--version"], ["--", "a b", "--"], []])
def test_run_is_like_python(lasa, tmp_path, monkeypatch, capsys, arguments):
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/beside.py").touch()
    (tmp_path / "scripts/s.py").write_text("import sys, beside\nprint(__name__, sys.argv)\nsys.exit(3)")
    with pytest.raises(SystemExit, match="3"):
        lasa("run", "scripts/s.py", *arguments)
    del sys.modules["beside"]
    assert capsys.readouterr().out == f"__main__ {['scripts/s.py', *arguments]}\n"


@pytest.mark.parametrize(("arguments", "message"), [([], "name a script"), (["absent.py"], "is not a file")])
def test_run_needs_a_script(lasa, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        lasa("run", *arguments)
    assert message in capsys.readouterr().err


def test_run_registers_the_plugin(base_folder, tmp_path):
    (tmp_path / "s.py").write_text(
        f"import transformers\nprint(type(transformers.AutoModel.from_pretrained({base_folder()!r})).__module__)"
    )
    assert forked_python("-m", "lasa_cli", "run", "s.py", cwd=tmp_path).stdout == "lasa_hf.core.modeling_lasa\n"


@pytest.mark.one_version
def test_run_lets_a_script_set_variables_before_its_imports(tmp_path):
    (tmp_path / "s.py").write_text(
        "import importlib.util, os\nos.environ['HF_HOME'] = 'mine'\nimportlib.util.find_spec('transformers')\n"
        "from transformers import CONFIG_MAPPING\nfrom huggingface_hub.constants import HF_HOME\n"
        "print(HF_HOME, 'lasa' in CONFIG_MAPPING)"
    )
    assert forked_python("-m", "lasa_cli", "run", "s.py", cwd=tmp_path).stdout == "mine True\n"
