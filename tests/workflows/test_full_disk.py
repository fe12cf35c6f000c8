import os
import resource
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.torch
import tokenizers
import torch

from lasa_cli.messages import full_disk
from lasa_hf import LaSAError
from tests.processes import ROOT, run
from tests.workflows import samples


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with patch.object(sys, "dont_write_bytecode", True):  # Python would keep a .pyc that is cut off.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


WRITERS = {
    "safetensors": lambda path: safetensors.torch.save_file({"a": torch.ones(999)}, path),
    "torch": lambda path: torch.save(torch.ones(9999), path),
    "tokenizers": lambda path: tokenizers.Tokenizer(tokenizers.models.BPE()).save(path),
    "arrow": lambda path: pq.write_table(pa.table({"a": range(999)}), path),
    "duckdb": lambda path: duckdb.connect().sql("FROM range(999)").write_csv(path),
}


@pytest.mark.parametrize("library", WRITERS)
def test_each_librarys_error_is_known_also_behind_another(tmp_path, library):
    with pytest.raises(Exception) as raised, file_size_limit(50):  # noqa: PT011 (the kinds are the subject)
        WRITERS[library](str(tmp_path / "out"))
    wrapped = LaSAError("It is damaged.")
    wrapped.__cause__ = raised.value
    assert full_disk(wrapped).startswith("Could not write")


@pytest.mark.parametrize("error", [RuntimeError("a bug"), KeyError("File too large"), Exception("(os error 2)")])
def test_other_errors_keep_their_traceback(lasa, monkeypatch, error):
    def fail(_):
        raise error

    monkeypatch.setattr("lasa_cli.dictionary._info", fail)
    with pytest.raises(type(error)):
        lasa("dictionary", "info")


def test_commands_say_so_and_lose_nothing(lasa, trained, steady_base, encoder_folder):
    model, encoder, base = trained("classes")[0], encoder_folder(), steady_base()
    data = samples.write_csv("a.csv", samples.rows("classes"))
    Path("old.json").write_text("old")
    for command in (
        ["predict", model, data, "--output", "old.json", "--overwrite"],
        ["explain", model, "the film was good", "--format", "html", "--output", "old.json", "--overwrite"],
        ["dictionary", "build", data, "--min-count", 1, "--output", "old.json", "--overwrite"],
        ["init", encoder, "out"],
    ):
        with file_size_limit(1000):
            printed = lasa(*command, status=1).err
        assert "lasa: error: Could not write" in printed
        left = sorted(name for name in os.listdir() if not name.startswith("old.unfinished-"))
        assert (left, Path("old.json").read_text()) == (["a.csv", "old.json"], "old")
    command = ["train", data, "--model", base, "--output", "out", "--set", "max_steps=2"]
    with file_size_limit(20_000):
        printed = lasa(*command, status=1).err
    assert "lasa: error: Could not write" in printed
    lasa(*command)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_standard_output_gets_one_line(tmp_path):
    command = '"$0" -m lasa_cli dictionary info list.txt > /dev/full'
    (tmp_path / "list.txt").write_text("new york\n")
    environment = {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}
    result = run("sh", "-c", command, sys.executable, cwd=tmp_path, env=environment, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "No space left on device" in result.stderr


def test_an_output_that_is_the_input_by_another_name_is_refused(lasa):
    Path("twin.csv").hardlink_to(samples.write_csv("a.csv", samples.rows("classes")))
    assert "part of the input" in lasa("predict", "model", "a.csv", "--output", "twin.csv", status=1).err
