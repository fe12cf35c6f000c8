"""A program written against the last release keeps working, and what that release saved stays as it was."""

import json
import shutil

import pytest
from transformers import Trainer

from lasa_cli.main import build_parser
from lasa_hf.data import load_data
from lasa_hf.inference import exporting
from lasa_hf.workflows import compare
from tests.processes import ROOT
from tests.released.files import COMPARISON, COMPARISON_SETTINGS, ENCODER, SNAPSHOT, checksums
from tests.released.outputs import describe_outputs
from tests.released.signatures import breaking_changes, describe_commands, describe_names


def released(name):
    return json.loads((SNAPSHOT / f"{name}.json").read_text())


def test_public_names_and_their_signatures():
    assert breaking_changes(released("names"), describe_names()) == []


def test_commands_and_their_flags():
    assert breaking_changes(released("commands"), describe_commands(build_parser())) == []


@pytest.mark.parametrize("command", released("commands"))
def test_abbreviated_flags_keep_their_meaning(command):
    parser = build_parser()
    for name in command.split()[1:]:
        parser = parser._subparsers._group_actions[0].choices[name]
    flags = [flag for flag in released("commands")[command]["defaults"] if flag.startswith("--")]
    for start in {flag[:end] for flag in flags for end in range(3, len(flag))}:
        if len(meant := [flag for flag in flags if flag.startswith(start)]) == 1:
            assert start not in parser._option_string_actions
            assert [match[1] for match in parser._get_option_tuples(start)] == meant


def test_the_reading_options_that_no_signature_shows():
    columns = ["text", "text_pair", "label", "task", "no_label"]
    files = ["input_format", "delimiter", "quoting", "encoding", "header", "decimal", "sheet", "config"]
    assert load_data(COMPARISON / "reviews.csv", **dict.fromkeys(columns + files)).task == "classes"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("job", released("outputs"))
def test_output_keys(tmp_path, monkeypatch, job):
    # Recording a graph takes seconds, and the release saved that of the same model.
    graph = ROOT / "tests/workflows/fixtures/export-1/model.onnx"
    monkeypatch.setattr(exporting, "write_graph", lambda model, example, path, *_: shutil.copy(graph, path))
    assert breaking_changes(released("outputs")[job], describe_outputs(job, tmp_path)) == []


@pytest.mark.parametrize("folder", released("checksums"))
def test_fixtures_are_byte_for_byte_as_released(folder):
    assert checksums(ROOT / folder) == released("checksums")[folder]


def test_a_released_comparison_is_reused_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "train", lambda *_, **__: pytest.fail("A saved run was trained again."))
    folder = shutil.copytree(COMPARISON / "comparison", tmp_path / "comparison")
    expected = json.loads((folder / "comparison.json").read_text())
    report = compare(COMPARISON / "reviews.csv", ENCODER, folder, **COMPARISON_SETTINGS)
    for part, name in (("runs", "metrics"), ("arms", "scores"), ("differences", "interval")):
        assert [each[name] for each in report[part]] == [pytest.approx(each[name]) for each in expected[part]]
