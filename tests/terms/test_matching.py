"""`lasa terms match` and `lasa terms info`."""

import json
import sys

import pytest

from lasa_cli.main import main
from lasa_hf import LaSAError, TermList
from lasa_hf.data import convert
from lasa_hf.terms import describe_terms, match_terms
from tests.processes import python

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

TERMS = TermList({"aspirin": "Drug", "lead": "Drug", "heart failure": "Disease", "cold": ["Disease", "Drug"]})
SENTENCES = [
    "Aspirin/B-Drug can lead to heart/B-Disease failure/I-Disease",
    "They lead with codeine/B-Drug or lead/B-Drug",
    "acute/B-Disease heart/I-Disease failure/I-Disease , a cold/B-Disease",
    "codeine/B-Drug again",
]
TAGGED = [
    {
        "tokens": [word.partition("/")[0] for word in sentence.split()],
        "tags": [word.partition("/")[2] or "O" for word in sentence.split()],
    }
    for sentence in SENTENCES
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TERMS.save("terms.tsv")
    (tmp_path / "notes.csv").write_text("id,text\n1,  😀 Aspirin for a cold\n2,=Nothing here but lead\n", "utf-8")
    return tmp_path


def test_rows_keep_their_columns_and_gain_entities():
    rows = [{"text": " Take ASPIRIN.", "entities": "old"}, {"text": "", "entities": None}]
    found = {"label": "Drug", "score": 1.0, "text": "ASPIRIN", "start": 6, "end": 13}
    assert list(match_terms(TERMS, rows)) == [
        {"text": " Take ASPIRIN.", "input_entities": "old", "entities": [found]},
        {"text": "", "input_entities": None, "entities": []},
    ]


def test_case_can_be_required():
    terms = {"US": "Place", "US Open": "Event", "us": "People"}
    [row] = match_terms(terms, ["Tell us: is the US open?"], match_case=True)
    assert [(entity["text"], entity["label"]) for entity in row["entities"]] == [("us", "People"), ("US", "Place")]


@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv"])
def test_matches_read_back_as_training_data(folder, name):
    assert main(["terms", "match", "terms.tsv", "notes.csv", "--output", name]) == 0
    convert(name, "plain.jsonl")
    rows = map(json.loads, (folder / "plain.jsonl").read_text("utf-8").splitlines())
    assert [
        [(row["text"][each["start"] : each["end"]], each["label"]) for each in row["entities"]] for row in rows
    ] == [[("Aspirin", "Drug"), ("cold", "Disease"), ("cold", "Drug")], [("lead", "Drug")]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("match terms.tsv notes.csv --output notes.csv", "notes.csv is part of the input"),
        ("match terms.tsv notes.csv --terms more.csv --output more.csv", "more.csv is part of the input"),
        ("match terms.tsv notes.csv --output out.ods", "written as .jsonl, .json, .csv or .xlsx"),
        ("match - -", "can be read only once"),
        ("match none.tsv notes.csv", "The term list none.tsv does not exist"),
        ("info terms.tsv --match-case", "none is named"),
        ("info terms.tsv notes.csv --top -1", "--top cannot be -1"),
    ],
)
def test_mistakes_get_a_message(folder, capsys, arguments, message):
    assert main(["terms", *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def test_neither_command_imports_torch(folder):
    code = (
        "import sys; from lasa_cli.main import main; import lasa_hf\n"
        "lasa_hf.TermList.load('terms.tsv'); assert not {'pyarrow', 'datasets'} & set(sys.modules)\n"
        "assert main(['terms', 'match', 'terms.tsv', 'notes.csv', '--output', 'out.jsonl']) == 0\n"
        "assert main(['terms', 'info', 'terms.tsv', 'out.jsonl']) == 0\n"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    assert json.loads(python("-c", code, cwd=folder).stdout)["metrics"]["entity_f1"] == 1


def test_a_list_is_counted():
    assert describe_terms([TERMS, {"ASPIRIN": "Drug"}]) | {"checksum": ""} == {
        "terms": 4,
        "types": {"Disease": 2, "Drug": 3},
        "several_types": 1,
        "checksum": "",
    }


def test_coverage_of_raw_text():
    report = describe_terms(TERMS, ["A cold, a COLD, a cold.", "Some aspirin.", "Nothing here."], top=1)
    assert "metrics" not in report
    assert report["coverage"] == {
        "rows": 3,
        "rows_with_match": 2,
        "matches": 4,
        "terms_found": 2,
        "matches_by_type": {"Disease": 3, "Drug": 4},
        "commonest": [{"term": "cold", "matches": 3}],
    }


def test_scores_are_the_same_from_tags_and_from_offsets(tmp_path):
    convert(TAGGED, tmp_path / "offsets.jsonl")
    report = describe_terms(TERMS, TAGGED)
    assert describe_terms(TERMS, tmp_path / "offsets.jsonl") == report
    assert report["metrics"] == {"entity_f1": 8 / 15, "entity_precision": 4 / 8, "entity_recall": 4 / 7}
    assert report["classes"]["Drug"] == {"precision": 2 / 5, "recall": 2 / 4, "f1": 4 / 9, "support": 4}
    assert report["misleading"] == [
        {"term": "cold", "type": "Drug", "right": 0, "spurious": 0, "wrong_type": 1, "wrong_boundary": 0},
        {"term": "lead", "type": "Drug", "right": 1, "spurious": 2, "wrong_type": 0, "wrong_boundary": 0},
    ]
    assert report["missed"] == [
        {"term": "codeine", "type": "Drug", "count": 2},
        {"term": "acute heart failure", "type": "Disease", "count": 1},
    ]
    assert describe_terms({"heart": "Disease"}, TAGGED)["misleading"][0]["wrong_boundary"] == 2
    assert "metrics" not in describe_terms(TERMS, TAGGED, texts_only=True)


def test_a_type_that_no_label_has_gets_a_warning():
    with pytest.warns(UserWarning, match="the list's 'DRUG'.* types are 'Disease', 'Drug'"):
        assert describe_terms({"aspirin": "DRUG"}, TAGGED)["metrics"]["entity_precision"] == 0


def test_with_classes_each_type_points_to_one():
    texts = {"Take aspirin.": "cure", "More aspirin!": "cure", "Aspirin hurts.": "harm", "It hurts.": "harm"}
    rows = [{"text": text, "label": label} for text, label in texts.items()]
    assert describe_terms(TERMS, rows)["class_of_type"] == [
        {"type": "Drug", "rows": 3, "label": "cure", "share": 2 / 3, "overall_share": 1 / 2}
    ]
    with pytest.raises(LaSAError, match="no column"):
        describe_terms(TERMS, list(texts), task="classes")


def test_a_terminal_gets_tables(folder, capsys, monkeypatch):
    convert(TAGGED, "rows.jsonl")
    TermList({"x\u202ey": "Odd\u202e"}).save("odd.tsv")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["terms", "info", "terms.tsv", "rows.jsonl", "--terms", "odd.tsv"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    expected = {"Rows with a match: 3 of 4 (75.0%)", "Drug 3 5 0.400 0.500 0.444 4", r"Odd\u202e 1 0 - - - -"}
    assert {*expected, "lead Drug 1 2 0 0"} <= set(lines)
