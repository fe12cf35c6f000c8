"""Learning entities from text that a list or a first model labels."""

import json
from pathlib import Path

import pytest
from safetensors.torch import load_file

from lasa_hf import LaSAError, TermList
from lasa_hf.training import raw_text
from lasa_hf.training.raw_text import load_for_terms
from lasa_hf.workflows import predict, train
from tests.workflows import samples

TERMS = TermList({"new york": "LOC", "Bob": "PER", "US": "LOC", "Film Noir": "GENRE", "Jordan": ["LOC", "PER"]})
QUICK = {"bf16": False, "max_length": 40, "learning_rate": 0.01, "recipe": "standard"}
TEXTS = [row["text"] for row in samples.rows("entities", 40, seed=1)]

pytestmark = pytest.mark.filterwarnings("ignore:.* has no labels, so the model learns")


def learned(data, **options):
    data = load_for_terms(data, TERMS, 0, validation=samples.rows("entities", 1), **options)
    return {
        row["text"]: [(row["text"][each["start"] : each["end"]], each["label"]) for each in row["label"]]
        for row in data.train
    }


@pytest.mark.filterwarnings("ignore:.* labels that training lacks")
def test_which_matches_become_labels():
    texts = [
        "Bob told us",
        "bob in the US",
        "a film noir",
        "Jordan met Bob",
        "nothing here",
        "to new york",
        "Bob told us",
    ]
    assert learned(texts) == {
        "Bob told us": [("Bob", "PER")],
        "bob in the US": [("US", "LOC")],
        "a film noir": [("film noir", "GENRE")],
        "to new york": [("new york", "LOC")],
    }


@pytest.mark.filterwarnings("ignore:.* labels that training lacks")
def test_documents_are_cut_and_a_rare_type_is_kept(monkeypatch):
    monkeypatch.setattr(raw_text, "MOST_SENTENCES", 5)
    sentences = [f"Number {n} is Bob, who {'really ' * 20}moved away." for n in range(15)] + [
        "It is new york" + " too" * 30
    ]
    rows = learned([" ".join(sentences)])
    assert len(rows) == 5
    assert set(rows) <= set(sentences)
    assert sentences[-1] in rows


@pytest.mark.parametrize("name", ["notes.txt", "notes.csv", "notes.jsonl", "notes"])
def test_the_command_needs_no_labels(lasa, name):
    if name == "notes":
        Path(name).mkdir()
        for number, text in enumerate(TEXTS):
            Path(name, f"{number}.txt").write_text(text)
    else:
        lines = {
            "notes.txt": TEXTS,
            "notes.csv": ["id,text", *(f"{number},{text}" for number, text in enumerate(TEXTS))],
            "notes.jsonl": [json.dumps({"text": text}) for text in TEXTS],
        }
        Path(name).write_text("\n".join(lines[name]))
    TERMS.save("terms.tsv")
    printed = lasa("train", name, "--terms", "terms.tsv", "--dry-run").out
    assert "Task: entities" in printed
    assert "Rows: 40, of which 32 train and 8 are held out (a sample that the term list labelled" in printed


@pytest.mark.parametrize("task", [None, "tagging"])
def test_a_model_from_a_list_alone(steady_base, tmp_path, task):
    data = load_for_terms(TEXTS, TERMS, 0, task=task) if task else TEXTS
    report = train(data, steady_base(), tmp_path, terms=TERMS, max_steps=40, **QUICK)
    assert (report["task"], report["training"]["guessed_rows"]) == (task or "entities", 32)
    # Rows that the list labelled must not vouch for it.
    assert not any(
        counts.any() for name, counts in load_file(tmp_path / "model.safetensors").items() if "listed" in name
    )
    (row,) = predict(tmp_path, ["she moved to new york"])
    assert [(each["text"], each["label"]) for each in row["entities"]] == [("new york", "LOC")]
    assert "labelled by the term list or by a first model, and not by people" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(("task", "terms"), [("entities", TERMS), ("tagging", None)])
def test_unlabelled_text_beside_labelled_rows(steady_base, tmp_path, task, terms):
    rows = samples.rows(task, 20)
    known = [row.get("text") or " ".join(row["tokens"]) for row in rows]
    report = train(rows, steady_base(), tmp_path, terms=terms, unlabelled=TEXTS + known, max_steps=40, **QUICK)
    assert (report["training"]["rows"], report["training"]["guessed_rows"], report["rows"]) == (56, 40, 4)
    assert report["metrics"]["entity_f1"] > 0.8
    if terms:
        assert load_file(tmp_path / "model.safetensors")["classifier.listed_spans.labelled"].tolist() == [2 * 16] * 3


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (["the film", "was good"], {"terms": TERMS}, "no term of the list occurs in it"),
        (TEXTS, {}, "no column that looks like labels"),
        (TEXTS, {"terms": TERMS, "unlabelled": TEXTS}, "adds to labelled rows"),
        (samples.rows("classes"), {"unlabelled": TEXTS}, "is for learning entities"),
        (samples.rows("entities"), {"unlabelled": TEXTS, "shots": 2}, "does not go with `unlabelled`"),
        (samples.rows("entities", 40, seed=1), {"unlabelled": TEXTS}, "are among the labelled rows"),
    ],
)
def test_refusals(steady_base, tmp_path, data, settings, message):
    with pytest.raises(LaSAError, match=message):
        train(data, steady_base(), tmp_path / "model", **settings)
    assert not (tmp_path / "model").exists()
