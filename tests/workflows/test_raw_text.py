"""Learning entities from text that a list or a first model labels."""

import io
import json
from pathlib import Path

import pytest
from safetensors.torch import load_file

from lasa_hf import LaSAError, TermList
from lasa_hf.data import load_data
from lasa_hf.data.options import ReadOptions
from lasa_hf.teach import raw_text, term_list
from lasa_hf.teach.term_list import load_for_terms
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
    monkeypatch.setattr(term_list, "MOST_TAUGHT_ROWS", 5)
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
            Path(name, f"dev {number}.txt" if number < 2 else f"{number}.txt").write_text(text)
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
    assert "Rows: 40, and none is held out" in printed


def write(name, lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
    return name


@pytest.fixture
def dry_run(lasa):
    TERMS.save("terms.tsv")
    return lambda *arguments, status=0: lasa("train", *arguments, "--terms", "terms.tsv", "--dry-run", status=status)


FROM_THE_LIST = "Task: entities"
SOURCES = ["web", "mail"] * 20


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("notes.csv", ["text,channel", *map(",".join, zip(TEXTS, SOURCES, strict=True))]),
        ("notes.csv", ["day,channel,text", *(f"May {n % 7},{SOURCES[n]},{text}" for n, text in enumerate(TEXTS))]),
        ("notes.txt", [f"{('Patient', 'Mother')[n % 2]} {text}" for n, text in enumerate(TEXTS)]),
    ],
)
def test_what_could_be_classes_is_left_aside_on_request(dry_run, name, lines):
    assert "entities are to be learned, pass --task entities" in dry_run(write(name, lines), status=1).err
    assert FROM_THE_LIST in dry_run(name, "--task", "entities").out


def test_a_source_is_not_learned_as_classes(dry_run):
    write("notes.csv", ["text,source", *map(",".join, zip(TEXTS, SOURCES, strict=True))])
    assert FROM_THE_LIST in dry_run("notes.csv").out
    assert "Task: classes" in dry_run("notes.csv", "--label", "source").out


def test_named_classes_are_not_doubted(dry_run):
    rows = [{"label": source, "text": text} for text, source in zip(TEXTS, SOURCES, strict=True)]
    printed = dry_run(write("rows.jsonl", rows))
    assert ("Task: classes" in printed.out, printed.err) == (True, "")


@pytest.mark.parametrize("flags", [(), ("--task", "entities")])
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("notes.jsonl", [{"text": text, "entities": []} for text in TEXTS]),
        ("notes.jsonl", [{"text": text, "label": []} for text in TEXTS]),
        ("notes.csv", ["text,label", *(f"{text}," for text in TEXTS)]),
        ("notes.conll", ["".join(f"{word} O\n" for word in text.split()) for text in TEXTS]),
    ],
)
def test_labels_that_are_all_empty_are_none(dry_run, name, lines, flags):
    assert FROM_THE_LIST in dry_run(write(name, lines), *flags).out


@pytest.mark.parametrize(
    ("lines", "expected"),
    [(TEXTS, "Read standard input: a text to a line"), (map(json.dumps, samples.rows("entities")), "'ORG' (80)")],
)
def test_standard_input(dry_run, monkeypatch, lines, expected):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("\n".join(lines).encode())))
    assert expected in dry_run("-").out


def test_labels_are_never_left_aside_for_what_lacks_them(dry_run):
    rows = samples.rows("entities", 20)
    write("data/train.jsonl", rows), write("data/validation.txt", TEXTS)
    assert "pass it as --unlabelled" in dry_run("data/train.jsonl", "data/validation.txt", status=1).err
    for arguments in (["data"], ["data/train.jsonl", "--validation", "data/validation.txt"]):
        assert "validation.txt reads as plain text" in dry_run(*arguments, status=1).err
    write("faulty.jsonl", [row | {"entities": [{"from": 0, "kind": "PER"}]} for row in rows])
    assert "'entities.from'" in dry_run("faulty.jsonl", "--task", "entities", status=1).err


@pytest.mark.parametrize("flags", [(), ("--validation", "validation")])
def test_a_labelled_split_scores_what_the_list_teaches(dry_run, flags):
    write("data/train.txt", TEXTS), write("data/validation.jsonl", samples.rows("entities", 5))
    assert "40 train and 5 are held out (validation.jsonl)" in dry_run("data", *flags).out


def test_the_column_of_the_texts_is_named_once(dry_run):
    def titled(rows):
        return [{"title": f"the note of day {n}", "body": row.pop("text"), **row} for n, row in enumerate(rows)]

    write("notes.jsonl", titled({"text": text} for text in TEXTS))
    write("checked.jsonl", titled(samples.rows("entities", 5)))
    assert "5 are held out" in dry_run("notes.jsonl", "--text", "body", "--validation", "checked.jsonl").out
    assert sorted(raw_text.RawText("notes.jsonl", ReadOptions(), 0, ("body",)).sentences) == sorted(TEXTS)


@pytest.mark.parametrize("task", [None, "tagging"])
def test_a_model_from_a_list_alone(steady_base, tmp_path, task):
    data = load_for_terms(TEXTS, TERMS, 0, task=task) if task else TEXTS
    report = train(data, steady_base(), tmp_path, terms=TERMS, max_steps=40, **QUICK)
    assert (report["task"], report["training"]["guessed_rows"]) == (task or "entities", 32 if task else 40)
    assert (report["rows"], report["metrics"]["entity_f1"]) == (0, None)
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
    data = load_data(rows)
    report = train(data, steady_base(), tmp_path, terms=terms, unlabelled=TEXTS + known, max_steps=40, **QUICK)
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
        (samples.rows("entities"), {"unlabelled": TEXTS, "shots": 2}, "does not go with `unlabelled`"),
        (samples.rows("entities", 40, seed=1), {"unlabelled": TEXTS}, "are among the labelled rows"),
    ],
)
def test_refusals(steady_base, tmp_path, data, settings, message):
    with pytest.raises(LaSAError, match=message):
        train(data, steady_base(), tmp_path / "model", **settings)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("labelled", "raw", "work"),
    [
        (0, 1600, "200 steps on 1,600 rows, and no extra fit"),
        (0, 200, "350 steps on 200 rows"),
        (250, 1600, "232 steps on 1,850 rows, after 1 extra fit that labels the raw text, then 2 extra fits"),
        (2000, 1600, "900 steps on 3,600 rows"),
    ],
)
def test_taught_rows_are_seen_once_unless_that_leaves_too_few_steps(dry_run, labelled, raw, work):
    data = [write("raw.txt", [f"Bob has {n}" for n in range(raw)]), "--task", "entities"]
    if labelled:
        data = [write("rows.jsonl", samples.rows("entities", labelled)), "--unlabelled", "raw.txt"]
    assert f"Work: about {work}" in dry_run(*data).out
