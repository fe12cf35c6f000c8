"""Labelling tools' exports, beyond the files of tests/cases."""

import json
import warnings

import pytest

from lasa_hf.data import load_data
from lasa_hf.tasks import Classes, Entities
from tests.data.helpers import cells, examples, marked, read, write

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Ann left Rome"
ANN = {"start": 0, "end": 3, "text": "Ann", "labels": ["PER"]}


def noting(function, *arguments, **options):
    """A call's result, and its warnings as one text."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = function(*arguments, **options)
    return result, "\n".join(str(warning.message) for warning in caught)


def labels(data, **options):
    return [label for _, label in examples(data, **options)]


def annotation(*values, **fields):
    return {"result": [{"from_name": "mood", "type": "any", "value": value} for value in values]} | fields


def task(*annotations, **fields):
    return {"id": 1, "data": {"body": TEXT, "mood": "imported"}, "annotations": list(annotations)} | fields


def test_label_studio_reads_one_annotation_of_each_task():
    good, bad = {"choices": ["good"]}, {"choices": ["bad"]}
    tasks = [
        task(annotation(bad, was_cancelled=True), annotation(good)),
        task(annotation(was_cancelled=True)),
        task(predictions=[annotation(bad)]),
        task(),
        task(annotation(good, updated_at="2024-02"), annotation(bad, updated_at="2024-01")),
        task(annotation(good, ground_truth=True), annotation(bad, updated_at="2024-01")),
        task(annotation()),
    ]
    found, notes = noting(labels, tasks)
    assert found == ["good"] * 3
    for note in (
        "1 row that the annotator skipped: row 2",
        "1 row with predictions only: row 3",
        "1 row that nobody annotated: row 4",
        "2 further annotations of the same task: row 5, row 6",
        "1 row without a label (''): row 7",
    ):
        assert note in notes
    rows, texts = cells(tasks, Classes(("text",)))
    assert (len(rows), texts) == (7, ("body",))


def test_label_studio_with_entities_choices_and_a_relation(tmp_path):
    both = annotation(ANN, {"choices": ["good"]})
    both["result"].append({"type": "relation", "from_id": "a", "to_id": "b"})
    path = write(tmp_path, "one-task.json", json.dumps(task(both)))
    with pytest.raises(ValueError, match=r"'mood'.*'entities'.*`label`"):
        noting(read, path)
    found, notes = noting(marked, path)
    assert (found, "1 result of the type 'relation'" in notes) == ([["Ann/PER"]], True)
    assert noting(labels, path, task="classes")[0] == ["good"]


@pytest.mark.parametrize(
    ("value", "label"),
    [({"taxonomy": [["a", "b"]]}, "a/b"), ({"rating": 4}, "4"), ({"choices": ["a", "b"]}, ["a", "b"])],
)
def test_label_studio_controls(value, label):
    assert labels([task(annotation(value))]) == [label]


def test_label_studio_csv(tmp_path):
    spans = json.dumps([ANN]).replace('"', '""')
    rows = [f'7,1,2024-02,1,"{spans}",1.5', "6,2,2024-01,1,,2.5", "8,1,2024-01,2,,2", ",,,3,,"]
    content = "annotation_id,annotator,created_at,id,ner,lead_time,text\n" + "".join(f"{r},{TEXT}\n" for r in rows)
    found, notes = noting(marked, write(tmp_path, "a.csv", content), task=None)
    assert found == [["Ann/PER"], []]
    assert "1 further annotation" in notes
    assert "1 row that nobody annotated: line 5" in notes


def test_label_studio_conll_and_tasks_to_import(tmp_path):
    content = "-DOCSTART- -X- O\nAnn -X- _ B-Given name\nLee -X- _ I-Given name\nleft -X- _ O\n\n"
    assert marked(write(tmp_path, "a.conll", content)) == [["Ann Lee/Given name"]]
    assert cells([{"data": {"body": TEXT}}]) == ([{"body": TEXT}], ("body",))


def test_doccano():
    rows = [{"id": 1, "data": "Hi", "label": label} for label in (["a"], [], ["b"])]
    with pytest.warns(UserWarning, match="1 row without a label"):
        assert examples(rows) == [("Hi", "a"), ("Hi", "b")]
    assert labels([*rows, rows[0] | {"label": ["a", "b"]}]) == [["a"], [], ["b"], ["a", "b"]]
    early = [{"text": TEXT, "meta": {}, "annotations": [{"label": number, "user": 1}]} for number in (4, 5)]
    assert labels(early) == ["4", "5"]
    early[0]["annotations"][0] |= {"start_offset": 0, "end_offset": 3}
    with pytest.warns(UserWarning, match="labels are numbers"):
        assert marked(early[:1], task=None) == [["Ann/4"]]
    related = {"text": TEXT, "entities": [ANN], "relations": [{"from_id": 1, "to_id": 2}], "Comments": []}
    with pytest.warns(UserWarning, match="left out 1 relation"):
        assert marked([related], task=None) == [["Ann/PER"]]


def test_prodigy():
    hashes = iter(range(99))

    def row(answer="accept", **fields):
        return {"text": TEXT, "_input_hash": next(hashes), "answer": answer} | fields

    options = [{"id": 0, "text": "bad"}, {"id": 1, "text": "good"}]
    rows = [row(accept=[1], options=options), row("ignore", accept=[]), row(accept=["bad"])]
    with pytest.warns(UserWarning, match="1 row answered 'ignore': row 2"):
        assert labels(rows) == ["good", "bad"]
    assert len(cells(rows)[0]) == 3
    spans = [row(spans=[ANN, ANN | {"labels": ["X"], "answer": "reject"}]), row()]
    with pytest.warns(UserWarning, match="1 span answered 'reject'"):
        assert marked(spans, task=None) == [["Ann/PER"], []]
    question = [row(answer, label="SPAM") for answer in ("accept", "reject")]
    with pytest.warns(UserWarning, match="`label='answer'`"):
        read(question)
    assert labels(question, label="answer") == ["accept", "reject"]


PAIRS = [[TEXT, {"entities": [[0, 3, "PER"]]}], ["Nobody", {"entities": []}]]
DOC = {
    "text": TEXT,
    "ents": [{"start": 0, "end": 3, "label": "PER"}],
    "sents": [{"start": 0, "end": 13}],
    "tokens": [{"id": 0, "start": 0, "end": 3, "tag": "NNP"}],
}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, PAIRS))),
        ("a.json", json.dumps(PAIRS, indent=1)),
        ("a.txt", json.dumps(PAIRS)),
        ("a.json", json.dumps({"classes": ["PER"], "annotations": PAIRS})),
        ("a.json", json.dumps(DOC)),
        ("a.json", json.dumps({"text": TEXT, "entities": [ANN]})),
        ("a.json", json.dumps({"tokenized_text": TEXT.split(), "ner": [[0, 0, "PER"]]})),
    ],
)
def test_entities_from_spacy_and_gliner(tmp_path, name, content):
    assert marked(write(tmp_path, name, content), task=None)[0] == ["Ann/PER"]


def test_spacy_cats():
    with pytest.warns(UserWarning, match="1 row without scores: row 2"):
        assert labels([DOC | {"ents": [], "cats": cats} for cats in ({"a": 1, "b": 0}, {})]) == ["a"]
    assert labels([(TEXT, {"cats": {"a": flag, "b": not flag}}) for flag in (True, False)]) == ["a", "b"]
    assert labels([{"text": TEXT, "cats": {"SPAM": score}} for score in (1.0, 0.0)]) == ["SPAM", "not SPAM"]
    assert labels([{"text": TEXT, "cats": {"a": score, "b": 0}} for score in (1, 0)]) == [["a"], []]


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("a.txt", "__label__{} Slow, loud __comment__odd"),
        ("a.txt", "Slow, __label__{} loud __label__{}"),
        ("a.txt", "Slow, loud, __label__{}"),
        ("a.csv", '__label__{},"Slow, loud"'),
        ("a.csv", '"Slow, loud",__label__{}'),
        ("a.tsv", "7\t__label__{}\tSlow, loud"),
    ],
)
def test_fasttext(tmp_path, name, line):
    rows = examples(write(tmp_path, name, "".join(line.format(label, label) + "\n" for label in "abab")))
    assert [(text, "".join(label)) for text, label in rows] == [("Slow, loud", label) for label in "abab"]


def test_a_model_that_learned_the_prefix_is_still_scored(tmp_path):
    known = Classes(("2",), ("1",), ("__label__a", "__label__b"))
    with pytest.warns(UserWarning, match="as they are spelled in training"):
        assert labels(write(tmp_path, "a.csv", "__label__a\tIt is good\n"), known=known) == ["__label__a"]


def test_brat(tmp_path):
    write(tmp_path, "in/depth/a.txt", "\ufeffAnn\nLee left Rome")
    lines = [
        "T1\tPER 1 4;5 8\tAnn Lee",
        "T2\tLOC 14 18\tRome",
        "T3\tPER 1 4;14 18\tAnn Rome",
        "R1\tLeft Arg1:T1 Arg2:T2",
        "A1\tNegated T2",
        "#1\tAnnotatorNotes T1\tAsk",
    ]
    write(tmp_path, "in/depth/a.ann", "\r\n".join(lines))
    write(tmp_path, "test_3.txt", "Not yet annotated")
    write(tmp_path, "b.txt", "Nobody")
    write(tmp_path, "b.ann", "")
    write(tmp_path, "annotation.conf", "[entities]")
    found, notes = noting(marked, tmp_path, task=None)
    assert found == [[], ["Ann\nLee/PER", "Rome/LOC"]]
    for note in (
        "1 span in separate pieces: in/depth/a.ann line 3",
        "1 relation",
        "1 attribute",
        "1 note",
        "test_3.txt",
    ):
        assert note in notes
    assert noting(marked, tmp_path / "in/depth/a.ann")[0] == found[1:]
    assert len(cells(tmp_path, Entities(("text",)))[0]) == 3
    write(tmp_path, "b.ann", "T1 PER zero")
    with pytest.raises(ValueError, match=r"b\.ann, line 1: .* is not a brat annotation"):
        read(tmp_path)
    (tmp_path / "b.txt").unlink()
    with pytest.raises(ValueError, match=r"b\.ann has no document"):
        read(tmp_path)


@pytest.mark.parametrize("kind", ["brat", "classes", "files"])
def test_a_folder_for_each_split(tmp_path, kind):
    write(tmp_path, "README.txt", "About")
    for split in ("train", "dev", "test"):
        for label in ("training", "pay"):
            if kind == "brat":
                write(tmp_path, f"{split}/{label}.txt", f"{split} {label}")
                write(tmp_path, f"{split}/{label}.ann", f"T1\tX 0 {len(split)}\t{split}\n")
            elif kind == "classes":
                write(tmp_path, f"{split}/{label}/1", f"{split} {label}")
            else:
                write(tmp_path, f"{split}/{label}.jsonl", json.dumps({"text": f"{split} {label}", "label": label}))
    data = noting(load_data, tmp_path)[0]
    assert (list(data.train["text"]), data.validation[0]["text"]) == (["train pay", "train training"], "dev pay")
    assert cells(tmp_path, split="test")[0][0]["text"] == "test pay"
    if kind == "classes":
        assert labels(tmp_path / "train") == ["pay", "training"]
