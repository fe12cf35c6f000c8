"""`lasa label`: its project, and its routes."""

import re
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from lasa_hf import LaSAError, TermList
from lasa_hf.data import load_data
from lasa_hf.data.options import ReadOptions
from lasa_hf.data.project import PROJECT_FILE, Project
from lasa_hf.serve.labelling.opening import open_project
from lasa_hf.workflows import predict
from tests.released.files import FIXTURES
from tests.workflows import samples
from tests.workflows.projects import labelling
from tests.workflows.servers import EXPORT, call

pytestmark = pytest.mark.one_version

TRUTH = {row["text"]: row["label"] for row in samples.topics(40)}


def rows_of(data):
    return [(row["text"], row["label"], row["source"]) for row in (*data.train, *data.validation)]


@pytest.mark.parametrize(
    ("task", "labels"),
    [
        ("classes", ["second", "renamed", "none of these"]),
        ("multi-label", [["renamed", "second"], ["renamed"], []]),
    ],
)
def test_a_released_project_of_classes_is_read(task, labels):
    data = load_data(FIXTURES / "project-1" / task)
    texts = ["😀 she moved to new york city", "a good film", "the film was good"]
    assert (data.task, rows_of(data)) == (task, list(zip(texts, labels, ["given", "reviewed", "audit"], strict=True)))
    assert (data.held_out, data.unlabelled) == ("the audit rows", ("a bad film", "as well", "or"))


def test_a_released_project_of_entities_is_data_and_a_term_list():
    folder = FIXTURES / "project-1/entities"
    found = [
        [(text[e["start"] : e["end"]], e["label"]) for e in label] for text, label, _ in rows_of(load_data(folder))
    ]
    assert found == [[("new york", "second"), ("new york city", "renamed")], [], [], [("film", "second")]]
    assert TermList.load(folder) == TermList([("film", "second", "Q1")])
    assert len(list(predict(EXPORT, folder))) == 6


@pytest.mark.parametrize(("task", "names"), [("classes", ["1", "2.5", "a|b", "[c]"]), ("multi-label", ["a", "b"])])
def test_training_reads_a_project_as_it_was_labelled(tmp_path, task, names):
    project = open_project(tmp_path, [list(TRUTH)], ReadOptions(task=task), names)
    project.change("a", answers=[(text, [text % len(names) + 1], "reviewed") for text in range(1, 9)])
    data = load_data(tmp_path, validation_share="auto")
    assert (data.task, set(data.labels)) == (task, set(names))


def test_a_skip_in_another_tab_erases_no_answer(tmp_path):
    project = open_project(tmp_path, [list(TRUTH)], ReadOptions(), ["film"])
    project.change("one tab", answers=[(1, [1], "reviewed")])
    project.change("another", answers=[(1, [], "skipped"), (2, [], "skipped")])
    assert (project.work().of(), project.work().of("skipped")) == ({1: [1]}, {2: []})


def test_a_half_labelled_file_is_added_once_and_never_changed(tmp_path):
    rows = [{"text": text, "label": label * (at < 6)} for at, (text, label) in enumerate(TRUTH.items())]
    file = Path(samples.write_csv(tmp_path / "rows.csv", rows))
    before, folder = file.read_bytes(), tmp_path / "project"
    project = open_project(folder, [file], ReadOptions(), ["spare"])
    project.change("a", [{"id": 1, "becomes": None}, {"id": 2, "name": "movie"}], [(2, [], "reviewed")])
    work = project.work()
    assert open_project(folder, [file, ["one more", "and another"]], ReadOptions(), ["spare"]).work() == work
    assert [work.named(value) for value in work.of("given").values()][:3] == ["movie", "none of these", "good"]
    assert (len(work.answers), project.read("SELECT count(*) FROM texts")) == (6, [(len(TRUTH) + 2,)])
    assert file.read_bytes() == before


def test_a_column_is_taken_for_labels_only_if_that_is_sure(tmp_path):
    rows = [{"text": text, "channel": ("mail", "chat")[at % 2]} for at, text in enumerate(TRUTH)]
    assert open_project(tmp_path, [rows], ReadOptions()).work().labels == {}
    assert open_project(tmp_path, [rows], ReadOptions(label="channel")).work().labels == {1: "mail", 2: "chat"}


def test_entities_come_from_tags_and_long_texts_are_cut(tmp_path):
    long = " ".join(f"This is sentence number {number}." for number in range(100))
    project = open_project(tmp_path, [samples.rows("tagging", 4), [long, "Short."]], ReadOptions())
    assert load_data(tmp_path, validation_share="auto").labels == ("LOC", "PER")
    parts = [text for (text,) in project.read("SELECT text FROM texts WHERE id > 4")]
    assert len(parts) > 4
    assert " ".join(parts) == f"{long} Short."


def test_what_cannot_be_a_project_is_refused(lasa, tmp_path):
    def refusal(*arguments):
        return lasa("label", *arguments, "--port", 0, status=1).err

    samples.write_csv("pairs.csv", samples.rows("regression", 8))
    Path("texts.txt").write_text("\n".join(TRUTH))
    assert "no project yet" in refusal("--project", "new")
    assert "is for regression" in refusal("pairs.csv", "--project", "new")
    assert "exists already" in refusal("texts.txt", "--project", tmp_path)
    assert "not a model's folder" in refusal("texts.txt", "--project", "new", "--model", "./missing")
    assert not Path("new").exists()
    open_project(Path("old"), ["texts.txt"], ReadOptions())
    assert "a project for classes" in refusal("--project", "old", "--entities")
    assert "no answers yet" in lasa("train", "old", "--dry-run", status=1).err
    with closing(sqlite3.connect(f"old/{PROJECT_FILE}")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "Upgrade lasa_hf" in refusal("--project", "old")
    Path("old", PROJECT_FILE).write_text("damaged " * 100)
    with pytest.raises(LaSAError, match="not a database"):
        load_data("old")


def test_a_change_counts_once_and_whole_and_can_be_undone(tmp_path, encoder_folder):
    with labelling(tmp_path, encoder_folder(), list(TRUTH), labels=samples.TOPICS) as page:
        first, second = list(TRUTH)[:2]
        for step, label in (("a", 1), ("b", 2), ("a", 1)):
            page("changes", {"step": step, "answers": [{"id": 1, "value": [label]}]})
        assert page.answers() == {first: "york"}
        page("undo", {"step": "b"})
        page.change(answers=[{"id": 2, "value": [2]}])
        for wrong in ({"id": 2, "value": [9]}, {"id": 2, "value": [1, 2]}, {"id": 999, "value": [1]}):
            page.change(422, answers=[{"id": 3, "value": [1]}, wrong])
        assert "already" in page.change(422, labels=[{"id": 2, "name": " FILM"}])["detail"]
        page.change(labels=[{"id": 2, "becomes": 3}])
        page("changes", {"step": "c", "labels": [{"id": 1, "becomes": None}]})
        assert page.answers() == {second: "good"}
        page("undo", {"step": "c"})
        assert page.answers() == {first: "film", second: "good"}
        assert call(page.port, None, "/api/state")[0] == call(page.port, {"step": "a"}, "/api/undo")[0] == 401
        assert call(page.port, None, "/", Host="rebound.example")[0] == 403


def test_the_loop_finds_a_rare_label_and_measures_on_audit_rows(tmp_path, encoder_folder):
    truth = {text: label for text, label in TRUTH.items() if label != "good"}
    truth |= dict([item for item in TRUTH.items() if item[1] == "good"][:4])
    with labelling(tmp_path, encoder_folder(), list(truth), labels=samples.TOPICS) as page:
        assert {group["phrases"][0] for group in page("groups")} >= {"film", "york"}
        assert page("search?query=GOOD")["total"] == 4
        assert truth[page("search?query=good+good&by_meaning=true")["rows"][0]["text"]] == "good"
        rows = []
        for _ in range(25):
            rows.append(row := page("next"))
            value = [samples.TOPICS.index(truth[row["text"]]) + 1]
            page.change(answers=[{"id": row["id"], "value": value, "audit": "source" in row}])
        assert ["suggested" not in row for row in rows] == [False, False, False, False, True] * 5
        assert "good" in [truth[row["text"]] for row in rows[:4]]
        assert {truth[row["text"]] for row in page("screenful?label=2")["rows"]} == {"york"}
        quality = page("quality")
        assert [point["answers"] for point in quality["curve"]] == [2, 5, 8, 10, 12, 15, 18, 20]
        last = {"answers": 20, "metric": "accuracy", "score": 1, "interval": [pytest.approx(0.5655, abs=1e-3), 1]}
        assert (quality["curve"][-1], quality["wrong"]) == (last, [])

        # An audit row stays one when it is changed, and the model has no say in it.
        picked = next(row["id"] for row in rows[5:] if truth[row["text"]] == "film" and "suggested" in row)
        page.change(answers=[{"id": picked, "value": [2]}, {"id": rows[4]["id"], "value": []}])
        quality = page("quality")
        assert [(row["id"], row["suggested"]) for row in quality["wrong"]] == [(picked, [1])]
        assert quality["curve"][-1]["score"] == 0.8
        page.change(answers=[{"id": picked, "value": [2]}])
        assert page("quality")["wrong"] == []
        assert Counter(source for _, _, source in rows_of(load_data(tmp_path))) == {"reviewed": 20, "audit": 5}


def test_a_draft_model_suggests_entities_and_unlike_answers_are_doubted(tmp_path, steady_base):
    truth = {row["text"]: row["entities"] for row in samples.rows("entities", 60)}
    flags = ["--learning-rate=0.01", "--set=bf16=false"]
    terms, types = TermList({"Bob": "PER"}), ["ORG", "LOC", "PER"]
    with labelling(tmp_path, steady_base(), list(truth), "entities", types, terms, flags) as page:

        def spans(row):
            return [span | {"label": types.index(span["label"]) + 1} for span in truth[row["text"]]]

        while not page("state")["learning"]:
            row = page("next")
            page.change(answers=[{"id": row["id"], "value": spans(row), "audit": "source" in row}])
        assert page("next")["suggested"] == [spans(page("next"))[2] | {"by": "list"}]
        page.session._drafting._thread.join()
        row = page("next")
        expected = [span | {"by": by} for span, by in zip(spans(row), ["model", "model", "list"], strict=True)]
        assert (page("state")["problem"], row["suggested"]) == ("", expected)
        assert [point["answers"] for point in page("quality")["curve"]] == [10]
        page.change(422, answers=[{"id": row["id"], "value": [{"start": 0, "end": 999, "label": 1}]}])
        page.change(answers=[{"id": row["id"], "value": spans(row)[:2]}])
        assert [(each["id"], each["suggested"]) for each in page("quality")["wrong"]] == [(row["id"], spans(row))]


def test_answers_survive_a_kill_beside_a_second_server(tmp_path, encoder_folder):
    (tmp_path / "texts.txt").write_text("\n".join(TRUTH))
    flags = ["--project", "project", "--labels", "a,b", "--model", encoder_folder(), "--port", "0"]
    command = [sys.executable, "-m", "lasa_cli", "label", "texts.txt", *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if "http" in line)
            port, token = re.search(r"http://127\.0\.0\.1:(\d+)/\?token=(\w{48})$", address).groups()
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            with labelling(tmp_path / "project", None, ["one more", "and another"]) as second:
                second.change(answers=[{"id": 1, "value": [1]}])
                body = {"step": "a", "answers": [{"id": len(TRUTH) + 1, "value": [2]}]}
                assert call(int(port), body, "/api/changes", **headers)[1]["answered"] == 2
        finally:
            server.kill()
    assert Project(tmp_path / "project").work().of() == {1: [1], len(TRUTH) + 1: [2]}
    assert (tmp_path / "project/.token").stat().st_mode & 0o77 == 0
