"""Ids: reading and saving them, and choosing one for a mention."""

import json
import pickle
import warnings

import pytest

from lasa_cli.main import main
from lasa_hf import LaSAError, TermList
from lasa_hf.data import load_data
from lasa_hf.terms import describe_terms, link_terms, match_terms
from lasa_hf.terms.linking import with_mentions
from tests.released.files import FIXTURES
from tests.terms.test_files import json_lines, load

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAMES = {
    "MI": ["Myocardial infarction", "heart attack"],
    "HF": ["Heart failure"],
    "G3": ["galectin-3"],
    "T2": ["Type 2 diabetes"],
    "HT": ["hypertension"],
    "AS": ["Angelman syndrome", "AS"],
    "SP": ["Ankylosing spondylitis", "AS"],
    "AL": ["allergy"],
    "ME": ["Ménière's disease"],
    "VD": ["vitamin D deficiency"],
    "B12": ["vitamin B12"],
    "ZA": ["Zambia"],
    "CP": ["C++"],
    "BJ": ["北京大学"],
    "SK": ["skin tumor"],
    **{organ: [f"{organ} tumor", f"{organ} growth"] for organ in ("lung", "liver", "bone", "brain", "nose", "throat")},
}
LIST = TermList((name, "Thing", identifier) for identifier, names in NAMES.items() for name in names)
SMALL = [("Heart attack", "Sign", "007"), ("infarction, acute", "Sign", "007"), ("1,2-ache", "Sign", "D2")]


def marked(text, *mentions, label="Thing"):
    places = ((text.rindex(mention), mention) for mention in mentions)
    return [{"start": start, "end": start + len(mention), "label": label} for start, mention in places]


def ids(text, *mentions, terms=LIST, **settings):
    return [each["id"] for each in terms.link(text, marked(text, *mentions or [text], **settings))]


@pytest.mark.parametrize(
    ("mention", "expected"),
    [
        ("HEART ATTACKS", "MI"),
        ("myocardial infraction", "MI"),
        ("failure of the heart", "HF"),
        ("allergies", "AL"),
        ("Galectin3", "G3"),
        ("diabetes, type II", "T2"),
        ("Meniere disease", "ME"),
        ("Ménière&apos;s disease", "ME"),
        ("myocardial heart attack", "MI"),
        ("skin growths", "SK"),
        ("北京大学", "BJ"),
        ("c++", "CP"),
        ("B-12 vitamin", "B12"),
        ("vitamin 12B", None),
        *((other, None) for other in ("galectin-1", "galectin", "galectin-33", "type 1 diabetes", "hypotension")),
        *(
            (other, None)
            for other in ("vitamin A deficiency", "Gambia", "C", "南京大学", "kidney failure", "heart", "?")
        ),
        *((other, None) for other in ("West Zambia", "hyperthermia", "'s", "’s", "\u200b")),
    ],
)
def test_a_mention_gets_its_id_or_none(mention, expected):
    assert ids(mention) == [expected]


def test_the_name_is_the_first_and_the_score_tells_doubt():
    found = [LIST.link(text, marked(text, text))[0] for text in ("heart attack", "heart atack", "AS", "gout")]
    assert [each["name"] for each in found] == [*["Myocardial infarction"] * 2, "Angelman syndrome", None]
    assert [each["id_score"] for each in found] == [1, pytest.approx(0.9, abs=0.05), 0.5, None]


def test_a_text_defines_its_abbreviations_and_settles_shared_names():
    assert ids("Heart failures (HFs) are common, and HFs kill.", "HFs") == ["HF"]
    assert ids("Heart failure (CCF) kills.", "Heart failure", "CCF") == ["HF", "HF"]
    assert ids("Myocardial (MYO) infarction") == ["MI"]
    assert ids("HF kills.", "HF") == [None]
    assert ids("Hypertension (Gambia)", "Hypertension", "Gambia") == ["HT", None]
    assert ids("AS, or ankylosing spondylitis", "AS", "ankylosing spondylitis") == ["SP", "SP"]
    assert ids("In aortic stenosis (AS) the valve narrows, and AS kills.", "AS") == [None]


def test_a_label_takes_the_ids_of_its_own_type():
    terms = TermList([("Dresk", "PERSON", "p"), ("Dresk", "PLACE", "q"), ("Skerrow", "PLACE", 7)])
    assert [ids("Dresk", terms=terms, label=label) for label in ("person", "PLACE")] == [["p"], ["q"]]
    assert [ids("Skerrow", terms=terms, label=label) for label in ("PERSON", "LOC")] == [[None], ["7"]]
    assert terms.link("Skerrow", marked("Skerrow", "Skerrow", label="ORG"), ["ORG", "PLACE"])[0]["id"] is None


def test_a_later_list_corrects_an_id():
    assert ids("heart attack", terms=LIST | TermList([("Heart Attack", "Thing", "new")])) == ["new"]
    again = LIST | TermList([("MYOCARDIAL INFARCTION", "Thing", "MI")])
    assert again.link("heart attack", marked("heart attack", "heart attack"))[0]["name"] == "Myocardial infarction"
    assert LIST | LIST == LIST == LIST | TermList({"heart attack": "Thing"}) == TermList(LIST)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "term\ttype\tid\n" + "".join("\t".join(row) + "\n" for row in SMALL)),
        ("Sign.csv", "ID;Name;Synonyms\n007;Heart attack;infarction, acute|\nD2;1,2-ache;\n"),
        ("a.csv", 'type,name,aliases,CUI\nSign,Heart attack,"[\'infarction, acute\']",007\nSign,"1,2-ache",,D2\n'),
        ("Sign.tsv", "id\tname\tsynonym\n007\tHeart attack\tinfarction, acute\nD2\t1,2-ache\t1,2-ache\n"),
        ("Sign.txt", "007||Heart attack|infarction, acute\nD2||1,2-ache\n"),
        ("a.jsonl", json_lines(*({"pattern": term, "label": kind, "id": id_} for term, kind, id_ in SMALL))),
        ("a.json", json.dumps(dict(zip(("term", "type", "id"), zip(*SMALL, strict=True), strict=True)))),
        (
            "Sign.jsonl",
            json_lines(
                {"id": "007", "name": "Heart attack", "aliases": ["infarction, acute"]},
                {"id": "D2", "name": "1,2-ache"},
            ),
        ),
    ],
    ids=lambda value: value if len(value) < 11 else "",
)
def test_every_form_gives_the_same_ids(tmp_path, name, content):
    assert load(tmp_path, name, content) == TermList(SMALL)


def test_a_record_that_lost_its_type_is_refused(tmp_path):
    records = json_lines({"pattern": "ache", "label": "Sign", "id": 1}, {"pattern": "gout", "id": 2})
    with pytest.raises(LaSAError, match="line 2: the term has no type"):
        load(tmp_path, "a.jsonl", records)


def test_synonyms_without_ids_are_terms(tmp_path):
    terms = load(tmp_path, "a.tsv", "term\ttype\tsynonyms\nache\tSign\tpain, 1,2-pang\n")
    assert terms == TermList(dict.fromkeys(["ache", "pain", "1,2-pang"], "Sign"))
    assert list(next(match_terms(terms, ["pain"]))["entities"][0]) == ["label", "score", "text", "start", "end"]


def labelled(*pairs):
    return [{"text": f"A {name}.", "entities": [marked(f"A {name}.", name)[0] | {"id": id_}]} for name, id_ in pairs]


def test_labelled_mentions_are_names_and_not_terms(tmp_path):
    rows = labelled(("coronary", "HF"), *[("coronary", "MI")] * 2, ("gout", None))
    terms = LIST | load(tmp_path, "a.jsonl", json_lines({"text": "None.", "entities": []}, *rows))
    assert (ids("coronaries", terms=terms), terms.match("coronary")) == (["MI"], [])
    assert (describe_terms(terms)["ids"], len(terms)) == (len(NAMES), len(LIST))
    for name in ("terms.csv", "terms.xlsx", "terms.lasa"):
        (terms | TermList({"gout": "Thing"})).save(tmp_path / name)
        assert pickle.loads(pickle.dumps(TermList.load(tmp_path / name))) == terms | TermList({"gout": "Thing"})


def test_the_numbers_of_annotations_are_no_ids(tmp_path):
    rows = labelled(*(("gout", number) for number in range(3)))
    assert "id" not in load_data(rows, validation_share="auto").train[0]["label"][0]
    once = load_data(labelled(("gout", "T1"), ("heart attack", "T1")), validation_share="auto").train
    assert (with_mentions(None, once), with_mentions(LIST, once)) == (None, LIST)
    with pytest.raises(LaSAError, match="only if entities have an 'id'"):
        load(tmp_path, "a.jsonl", json_lines(*rows))


def test_the_released_format_opens_and_is_newer_than_a_list_without_ids(tmp_path):
    assert TermList.load(FIXTURES / "terms-2/terms.lasa.gz") == TermList([*SMALL, ("fever", "Sign")])
    for terms, version in ((LIST, 2), (TermList(LIST.items()), 1)):
        terms.save(file := tmp_path / "terms.lasa")
        assert json.loads(file.read_bytes().splitlines()[0])["format_version"] == version


def test_linking_keeps_every_row_and_field(tmp_path, capsys):
    (row,) = labelled(("heart attacks", "old"))
    row["entities"][0]["note"] = "seen"
    (tmp_path / "a.jsonl").write_text(
        json_lines({"text": "Open.", "n": 1}, row | {"n": 2}, {"text": "No.", "entities": []})
    )
    LIST.save(tmp_path / "a.tsv")
    with warnings.catch_warnings(action="default"):
        assert main(["terms", "link", str(tmp_path / "a.tsv"), str(tmp_path / "a.jsonl")]) == 0
    first, second, third = map(json.loads, capsys.readouterr().out.splitlines())
    assert (first, third["entities"]) == ({"text": "Open.", "n": 1, "entities": None}, [])
    given = {"label": "Thing", "start": 2, "end": 15, "text": "heart attacks", "note": "seen", "input_id": "old"}
    link = {"id": "MI", "name": "Myocardial infarction", "id_score": 0.98}
    assert second == {"text": "A heart attacks.", "n": 2, "entities": [given | link]}
    assert next(link_terms(LIST, [row], min_score=1))["entities"][0]["id"] is None
    tagged = {"tokens": ["A", "heart", "attack"], "tags": ["O", "B-Thing", "I-Thing"]}
    assert next(link_terms(LIST, [tagged]))["entities"][0]["id"] == "MI"
    assert next(match_terms(LIST, ["A heart attack"]))["entities"][0]["id"] == "MI"
    with pytest.raises(LaSAError, match="has no ids"):
        link_terms({"gout": "Thing"}, [row])
