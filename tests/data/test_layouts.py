"""Rows in wrappers and under their labels, fields inside objects, and projects that are unfinished or have passes."""

import json
from pathlib import Path

import pandas as pd
import pytest

from lasa_hf.data import load_data
from tests.data.helpers import cells, examples, marked, read, write

pytestmark = pytest.mark.filterwarnings("ignore")

PROJECTS = Path(__file__).parents[1] / "cases" / "unfinished-and-merged"
BY_LABEL = {"greet": ["hello there", "good morning"], "leave": ["see you soon", "bye"]}
ROWS = [(text, label) for label, texts in BY_LABEL.items() for text in texts]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def saved(folder, value):
    return write(folder, "a.json", json.dumps(value, indent=1))


@pytest.mark.parametrize(
    "value",
    [
        {"name": "My app", "authors": [{"name": "Ann Lee"}], "project": {"data": {"items": RECORDS}}},
        {"labels": [{"name": "greet"}], "rows": [{"Nachricht": text, "Art": label} for text, label in ROWS]},
        {"rows": [{"row_idx": number, "row": record} for number, record in enumerate(RECORDS)]},
        json.loads(pd.DataFrame(RECORDS).to_json(orient="split")),
        json.loads(pd.DataFrame(RECORDS).to_json(orient="table")),
        {"Nachricht": [text for text, _ in ROWS], "Art": [label for _, label in ROWS]},
        ROWS,
        [["text", "label"], *ROWS],
        [None, *RECORDS],
        BY_LABEL,
        {"version": 2, "intents": BY_LABEL},
        {"intents": {label: {"utterances": texts} for label, texts in BY_LABEL.items()}},
        [{"name": label, "examples": texts, "responses": ["Hi you"]} for label, texts in BY_LABEL.items()],
        [{"intent": label, "text": texts, "responses": ["Hi you"]} for label, texts in BY_LABEL.items()],
        [{"intent": label, "Beispiele": texts} for label, texts in BY_LABEL.items()],
        {"intents": [{"intent": key, "examples": [{"text": text} for text in BY_LABEL[key]]} for key in BY_LABEL]},
        [{"intent": label, "examples": "- " + "\n- ".join(texts)} for label, texts in BY_LABEL.items()],
        {"notes": [{"title": "To do"}], "intents": [{"tag": key, "patterns": BY_LABEL[key]} for key in BY_LABEL]},
        dict(ROWS),
        {"hits": [{"_score": n / 3, "_source": {"text": text, "team": team}} for n, (text, team) in enumerate(ROWS)]},
        [{"data": record, "status": status} for record, status in zip(RECORDS, ["new", "old"] * 2, strict=True)],
    ],
)
def test_the_rows_are_found(tmp_path, value):
    path = saved(tmp_path, value)
    assert examples(path) == ROWS
    rows, (column,) = cells(path)
    assert [row[column] for row in rows] == [text for text, _ in ROWS]


@pytest.mark.parametrize("written", ["\n".join, str])
def test_a_cell_with_all_examples_of_a_label(tmp_path, written):
    frame = pd.DataFrame({"intent": list(BY_LABEL), "examples": map(written, BY_LABEL.values())})
    assert examples(write(tmp_path, "a.csv", frame.to_csv(index=False))) == ROWS


@pytest.mark.parametrize(
    "rule", ["|---|---|", "| :--- | ---: |", "|Open-Ended Response|Response|", "|string|discrete|\n|meta|class|"]
)
def test_the_rest_of_a_header_is_no_row(tmp_path, rule):
    lines = ["| text | label |", rule, *(f"| {text} | {label} |" for text, label in ROWS)]
    assert [(text.strip(), label) for text, label in examples(write(tmp_path, "a.md", "\n".join(lines)))] == ROWS


def test_the_key_texts_names_a_column(tmp_path):
    rows, _ = cells(saved(tmp_path, {"texts": ["hi there", "see you"], "notes": ["a b", "c d"]}), text="texts")
    assert [row["texts"] for row in rows] == ["hi there", "see you"]


def test_lists_of_words_and_of_sentences_stay_one_text():
    words = [{"tokens": text.split(), "label": label} for text, label in ROWS[1:3]]
    assert examples(words) == ROWS[1:3]
    documents = [{"sentences": ["It is late.", "We left."], "label": label} for label in "aba"]
    turns = [{"utterances": ["Hi there", "Yes?"], "label": label} for label in "abab"]
    assert examples(turns) == [("Hi there Yes?", label) for label in "abab"]
    teams = [{"utterances": row["utterances"], "team": row["label"]} for row in turns]
    assert examples(teams) == examples(turns)
    assert examples(documents) == [("It is late. We left.", label) for label in "aba"]


def test_a_path_chooses_among_lists_of_rows(tmp_path):
    path = saved(tmp_path, {"all": {"old": RECORDS[:1], "new": RECORDS}})
    with pytest.raises(ValueError, match=r"several lists of rows: 'all\.old', 'all\.new'.*`text='all\.old\.text'`"):
        read(path)
    assert examples(path, text="all.new.text") == examples(path, text="all.new.text", label="all.new.label") == ROWS


def test_the_path_that_is_suggested_for_listed_texts(tmp_path):
    intents = [{"intent": label, "examples": texts} for label, texts in BY_LABEL.items()]
    path = saved(tmp_path, {"intents": intents, "counterexamples": [{"text": "is it warm"}]})
    with pytest.raises(ValueError, match=r"`text='intents\.examples'`"):
        read(path)
    assert examples(path, text="intents.examples") == ROWS


def test_splits_in_one_file(tmp_path):
    path = saved(tmp_path, {"labels": list(BY_LABEL), "test": RECORDS[:1], "train": RECORDS, "dev": RECORDS[1:3]})
    data = load_data(path)
    assert (len(data.train), list(data.validation["text"])) == (4, ["good morning", "see you soon"])
    assert cells(path, split="test")[0] == RECORDS[:1]


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_dotted_paths(tmp_path, name):
    frame = pd.DataFrame({"in": {"a": {"b": text}}, "out": [{"by": "x"}, {"by": label}]} for text, label in ROWS)
    path = write(tmp_path, name, frame.to_csv(index=False) if "csv" in name else frame.to_json(orient="records"))
    task, rows = read(path, text="in.a.b", label="out.1.by")
    assert rows == examples(path, known=task) == ROWS
    assert examples(path, text="in.a.b", label="out.by")[0][1] == ["greet", "x"]
    with pytest.raises(ValueError, match=r"no column 'in\.b'.*'in\.a\.b'"):
        read(path, text="in.b")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "## Greetings\n- hello there\n- good morning\n## Farewells\n- see you\n", "begins '## Greetings'"),
        ("a.txt", "text: hello there\nlabel: greet\n" * 3, "without labels"),
        ("a.txt", "<row>\n<text>hello there</text>\n</row>\n" * 3, "without labels"),
        ("a.txt", "how much is it\nwhere are you\nhow far\nwhere to\n", "without labels"),
        ("a.iob", "BOS to Rome EOS\tO O B-to flight\n" * 3, "a sentence to a line.*`input_format='csv'`"),
        ("a.yml", "version: '3.1'\nlanguage: en\n", "has no texts or rows, but the keys 'version', 'language'"),
        ("a.yml", "nlu:\n- lookup: city\n  examples: |\n    - Rome\n", "Rasa's training data, but has no intent"),
        ("a.yml", "a:\n- b\n c: d\n", "line 3: not valid YAML"),
        ("a.yml", "a: [b c]\na: [d e]\n", "has 'a' twice"),
        ("a.yml", "[" * 600 + "]" * 600, "nested too deeply"),
        ("a.yml", "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "its aliases"),
        ("a.csv", "file,lang,label\nnote.txt,en,a\nmemo.txt,en,b\n", "'note.txt'.* names files"),
        ("a.csv", "text,note,label\nnote.txt,ask Ann again,a\nmemo.txt,seen by Bob,b\n", "'text'.* names files"),
    ],
    ids=lambda value: value[:20],
)
def test_other_layouts_are_refused(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(write(tmp_path, name, content))


def test_ids_do_not_stand_in_for_an_empty_column_of_labels():
    with pytest.raises(ValueError, match=r"'RequestKind' is empty.*`label`"):
        load_data(PROJECTS.parent / "id-as-label" / "requests.xlsx")


def test_yaml_holds_only_text(tmp_path):
    path = write(tmp_path, "a.yaml", "yes:\n- 007\n- !!python/name:os.getcwd it is\nno:\n- not at all\n")
    assert examples(path) == [("007", "yes"), ("it is", "yes"), ("not at all", "no")]


def test_rasas_entities(tmp_path):
    lines = ["to [Rome](city:Roma) [sic]", '[Ann]{"entity": "name"} in [Oslo][{"entity": "city"}, {"entity": "to"}]']
    content = "nlu:\n- synonym: Roma\n  examples: |\n    - Rom\n- intent: go\n  examples: |\n"
    content += "".join(f"    - {line}\n" for line in lines) + "- intent: no\n  examples:\n  - text: |\n      never\n"
    path = write(tmp_path, "nlu.yml", content)
    assert examples(path) == [("to Rome [sic]", "go"), ("Ann in Oslo", "go"), ("never", "no")]
    assert marked(path) == [["Rome/city"], ["Ann/name", "Oslo/city", "Oslo/to"], []]


def test_columns_of_offsets_are_not_the_words(tmp_path):
    assert marked(write(tmp_path, "a.conll", "0 3 Ann B-PER\n4 8 left O\n")) == [["Ann/PER"]]


def test_offsets_that_count_punctuation_as_words():
    rows = [{"text": "Well, is Rome, Italy far?", "entities": [{"start": 3, "stop": 3, "text": "Rome", "type": "X"}]}]
    assert marked(rows) == [["Rome/X"]]


@pytest.mark.parametrize(
    ("name", "done"), [("doccano-ner-unfinished.jsonl", 3), ("doccano-multi-unfinished.jsonl", 4), ("brat-empty", 3)]
)
def test_an_untouched_tail_is_unlabelled(name, done):
    with pytest.warns(UserWarning, match=f"left out {12 - done} empty rows as not yet annotated.*`no_label=''`"):
        assert [bool(answer) for _, answer in examples(PROJECTS / name)] == [True] * done
    assert len(examples(PROJECTS / name, no_label="")) == len(cells(PROJECTS / name)[0]) == 12


@pytest.mark.parametrize("more", [{}, {"Comments": "[]"}, {"source": "mail"}])
def test_an_untouched_tail_in_doccanos_csv(tmp_path, more):
    rows = [{"id": n, "text": f"Ann {n}", "label": str([[0, 3, "PER"]] * (n < 5))} | more for n in range(12)]
    path = write(tmp_path, "a.csv", pd.DataFrame(rows).to_csv(index=False))
    assert marked(path) == [["Ann/PER"]] * 5
    assert len(examples(path, no_label="")) == 12


@pytest.mark.parametrize("label", ["a;b", '"[[0, 3, ""X""]]"'])
def test_a_sheet_that_is_filled_in_halfway(tmp_path, label):
    def sheet(empty):
        labels = [label.replace("a;b", "a"), *[label] * 4, *[empty] * 7]
        return write(tmp_path, "a.csv", "text,labels\n" + "".join(f"Ann {n},{x}\n" for n, x in enumerate(labels)))

    with pytest.warns(UserWarning, match=r"left out 7 empty rows as not yet annotated, from line 7.*write \[\]"):
        assert len(examples(sheet(""))) == 5
    assert len(examples(sheet("[]"))) == 12


def test_columns_that_are_ticked_halfway(tmp_path):
    ticks = ["x,,", ",x,", ",,x"] * 2 + [",,"] * 7
    path = write(tmp_path, "a.csv", "text,a,b,c\n" + "".join(f"row of {n},{x}\n" for n, x in enumerate(ticks)))
    with pytest.warns(UserWarning, match="left out 7 empty rows as not yet annotated, from line 8.*write 0"):
        assert [label for _, label in examples(path)] == list("abcabc")


def test_empty_rows_among_the_others():
    def project(marks):
        return [
            {"id": n, "text": f"Ann {n}", "label": [[0, 3, "PER"]] * (mark == "x")} for n, mark in enumerate(marks)
        ]

    assert len(examples(project("x.xx..x.xx.x.."))) == 14
    for marks in ("..x....x...x.", "x.x.x...."):
        with pytest.raises(ValueError, match=r"rows are empty.*`no_label='\[\]'`.*`no_label=''`"):
            read(project(marks))
        assert marked(project(marks), no_label="[]") == [["Ann/PER"]] * 3


@pytest.mark.parametrize("name", ["prodigy-two-passes.jsonl", "ls-min-two-label-sets.json"])
def test_passes_over_one_text_are_merged(name):
    rows = examples(PROJECTS / name)
    assert [[(each["start"], each["label"]) for each in found] for _, found in rows] == [
        [(0, "PER"), (12, "LOC")]
    ] * 12


def test_prodigys_other_passes():
    def task(text, view, **fields):
        return {"text": text, "_input_hash": len(text), "_view_id": view, "answer": "accept"} | fields

    spans = [task("Ann Lee", "ner_manual", spans=[[0, end, "PER"]]) for end in (3, 7)]
    with pytest.warns(UserWarning, match="1 text with only yes-or-no answers"):
        assert marked([*spans, task("Bob met Eve", "ner", spans=[[0, 3, "PER"]])]) == [["Ann Lee/PER"]]
    choices = [task("Hi", "choice", options=[{"id": name}], accept=[name]) for name in "ab"]
    assert examples(choices) == [("Hi", ["a", "b"])]
    answers = [answer for _, answer in examples(PROJECTS / "prodigy-binary-multi.jsonl")]
    assert answers == [["A"], ["A"], ["A", "B"], ["B"], ["B"], *[[]] * 7]


def test_an_imported_label_is_not_taken_for_the_annotators():
    with pytest.raises(ValueError, match=r"could be in 'label' .*'sentiment'"):
        read(PROJECTS / "ls-min-data-label.json")
    assert read(PROJECTS / "ls-min-data-label.json", label="sentiment")[0].labels == ("a", "b")


def test_a_label_with_a_space_in_fasttexts_lines():
    with pytest.raises(ValueError, match="'billing issue' seems to be one label"):
        read(PROJECTS / "doccano-ft.txt")
    assert read(PROJECTS / "doccano-ft.txt", input_format="fasttext")[0].labels == ("billing", "late")


def test_words_of_unknown_tag_are_not_outside():
    with pytest.warns(UserWarning, match="6 sentences with the tag '-'"):
        assert marked(PROJECTS / "spacy-missing.conll") == [
            [f"{name}/PER", "Paris/LOC"] for name in ("Ann", "Cid", "Eve", "Gus", "Ivy", "Kim")
        ]
