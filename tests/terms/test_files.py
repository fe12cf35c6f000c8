import datetime
import gzip
import json
import os
import warnings
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lasa_cli.main import main
from lasa_hf import LaSAError, PhraseDictionary, TermList
from lasa_hf.terms import to_term_list

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CASES = Path(__file__).parents[1] / "cases"
PAIRS = [("aspirin", "Chemical"), ("1,2-DMH", "Chemical"), ("Ménière's disease", "Disease")]
TERMS = TermList(PAIRS)
TSV = "aspirin\tChemical\n1,2-DMH\tChemical\nMénière's disease\tDisease\n"
CSV = 'aspirin,Chemical\n"1,2-DMH",Chemical\nMénière\'s disease,Disease\n'


def load(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return TermList.load(folder / name)


def json_lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def rows(pattern):
    return "".join(pattern.format(term=term, type=kind, n=n) for n, (term, kind) in enumerate(PAIRS))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", TSV),
        ("a.txt", TSV),
        ("a.csv", TSV),
        ("a.tsv", CSV),
        ("a.csv", CSV),
        ("a.tsv.gz", gzip.compress(TSV.encode(), mtime=0)),
        ("a.tsv", f"# Reviewed in May\n\nterm\ttype\n{TSV}\t\nterm\ttype\n{TSV}"),
        ("a.txt", ("Term\tType\n" + rows('"{term}"\t{type}\r\n')).encode("utf-16")),
        ("a.txt", f"term,type\n{CSV}"),
        ("a.csv", f"\ufeffDrug,Class\n{CSV},\n"),
        ("a.csv", rows("{term};{type};;\r\n")),
        ("a.csv", "sep=;\n" + rows("{term};{type}\n")),
        ("a.csv", ",Label,Note,Entity name\n" + rows('{n},{type},"two\nlines","{term}"\n')),
        ("a.csv", "text, entity\n" + rows('"{term}", {type} \n')),
        ("a.tsv", "type\tname\n" + rows("{type}\t{term}\n")),
        ("a.tsv", rows("{term}\t{type}\tD00{n}\n")),
        ("a.json", json.dumps(dict(PAIRS))),
        ("a.json", json.dumps({term: [kind] for term, kind in PAIRS})),
        ("a.json", json.dumps({term: {"type": kind, "note": 1} for term, kind in PAIRS})),
        ("a.json", json.dumps({"Chemical": ["aspirin", "1,2-DMH"], "Disease": ["Ménière's disease"]})),
        ("a.json", json.dumps(PAIRS)),
        ("a.json", json.dumps([{"type": kind, "term": term} for term, kind in PAIRS], indent=1)),
        ("a.json", json.dumps({"version": 2, "items": [{"name": term, "types": [kind]} for term, kind in PAIRS]})),
        ("a.json", json.dumps({"terms": dict(PAIRS)})),
        ("a.json", json.dumps({"term": [term for term, _ in PAIRS], "type": [kind for _, kind in PAIRS]})),
        *(
            (name, json_lines(*({"label": kind, "pattern": term, "note": "x"} for term, kind in PAIRS)))
            for name in ("a.jsonl", "a.json", "a")
        ),
    ],
    ids=lambda value: value if len(value) < 9 else "",
)
def test_every_form_gives_the_same_list(tmp_path, name, content):
    assert load(tmp_path, name, content) == TERMS


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("Drug.txt", "# Ours\naspirin\n\n1,2-DMH\n#1\n", {"aspirin": "Drug", "1,2-DMH": "Drug", "#1": "Drug"}),
        ("City.txt.gz", gzip.compress(b"Paris, TX\nAustin, TX", mtime=0), {"Paris, TX": "City", "Austin, TX": "City"}),
        ("Drug.csv", 'name\n"1,2-DMH"\n2,4-D\n', {"1,2-DMH": "Drug", "2,4-D": "Drug"}),
        ("Drug.tsv", "1,2-DMH\n2,4-D\nx\ny\n", dict.fromkeys(["1,2-DMH", "2,4-D", "x", "y"], "Drug")),
        ("a.tsv", "Paris, TX\tCity\nAustin, TX\tCity\n", {"Paris, TX": "City", "Austin, TX": "City"}),
        ("Drug.txt", '["aspirin", "x"]', {"aspirin": "Drug", "x": "Drug"}),
        ("Drug.json", '["aspirin", "x"]', {"aspirin": "Drug", "x": "Drug"}),
        ("a.tsv", '"Weird Al" Y\tWho\n5" disk\tItem\n', {'"Weird Al" Y': "Who", '5" disk': "Item"}),
        ("a.tsv", '"open\tA\nshut"\tB\n', {'"open': "A", 'shut"': "B"}),
        ("a.tsv", '"a\tb"\tA\n', {"a b": "A"}),
        ("a.tsv", "name\tCategory\nage\tCategory\n", {"name": "Category", "age": "Category"}),
        ("a.csv", "NA,Code\nnull,Code\n007,Code\n", {"NA": "Code", "null": "Code", "007": "Code"}),
        ("Sign.txt", "D1|D2||fever\n3||ache\n", [("fever", "Sign", "D1|D2"), ("ache", "Sign", "3")]),
        ("City.txt", "term\nParis,TX\nRome,NY\n", {"Paris,TX": "City", "Rome,NY": "City"}),
        ("Drug.csv", "Mittel,Anzahl\na,70\nb,3\nc,12\n", dict.fromkeys("abc", "Drug")),
        ("a.yml", "no: Word\n007: Agent\n", {"no": "Word", "007": "Agent"}),
        ("a.json", '{"x": "A", "x": "B", "y": "C"}', {"x": ["A", "B"], "y": "C"}),
        ("a.json", '{"label": "ORG", "pattern": [{"LOWER": "a"}]}', {"a": "ORG"}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_terms_are_read_as_written(tmp_path, name, content, expected):
    assert load(tmp_path, name, content) == TermList(expected)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", f"{TSV}\nfever\n", "a.tsv, line 5: the term 'fever' has no type"),
        ("a.tsv", f"{TSV}\tDisease\n", "line 4: a term of the type 'Disease' is empty"),
        ("a.csv", f"{CSV}2,4-D,Chemical\n", "line 4: 3 cells where the table has 2"),
        ("a.csv", "a,A\n2,4-D,A\n", "line 2: 3 cells where the table has 2"),
        ("a.csv", "term,type,note\na,A,\n2,4-D,A,\n", "line 3: 4 cells where the table has 3"),
        ("a.csv", f'{CSV}"open,A\n', "line 4: a quoted cell does not end"),
        ("a.csv", 'a,A\n"open,A\nshut",B\n', "line 2: a quote opens a cell that runs on"),
        ("a.csv", "a,b;c\nd,e;f\n", "could be split at each of ',', ';'"),
        ("a.tsv", "A\tw\nA\tx\nB\ty\nB\tz\n", "the second column, with 'w', 'x' and 2 more, looks like terms"),
        ("a.csv", "id,drug,type\n1,a,B\n", "holds the terms"),
        ("a.csv", "type,note\nA,seen twice\n", "holds the terms"),
        ("a.csv", "term,definition\na,the first\nb,the second\n", "holds the types"),
        ("a.txt", "a\n" * 1500 + "b\tB\n", "line 1501: a tab"),
        ("a.tsv", "Begriff\tTyp\n" + "".join(f"t{n}\tA\n" for n in range(9)), "line 1: .* could be a header"),
        ("a.tsv", "".join(f"t{n}\tD{n * 2 // 3}\n" for n in range(60)), "does not look like types"),
        ("a.tsv", "a\tD001\nb\tD002\nc\tD003\n", "does not look like types"),
        ("a.json", json.dumps({f"t{n}": f"D{n}" for n in range(30)}), "a value of their own, such as 'D0'"),
        ("a.txt", "aspirin,Drug\nfever,Sign\n", "'aspirin,Drug', which seem to hold more than a term"),
        ("terms.txt", "a Drug\nb Drug\nc Sign\nd Sign\n", "more than a term"),
        ("a.txt", "C01|ENG|aspirin|\nC02|ENG|fever|\n", "more than a term"),
        ("a.txt", "couch, sofa, divan\ntv, television\nGB,gib,gigabyte,gigabytes\n", "more than a term"),
        ("a.txt", "Aspirin, Codeine, Naproxen, Morphine\n", "more than a term"),
        ("a.dic", "2\naspirin/S\ncodeine/MS\n", "more than a term"),
        ("a.csv", "drug,disease\naspirin,asthma\ncodeine,gout\n", "a column for each type"),
        ("a.csv", "Cities,People\nRome,Ann\n", "a column for each type"),
        ("a.obo", "[Term]\nid: X:1\nname: fever\n", "more than a term"),
        ("a.md", "# Drugs\n- aspirin\n- codeine\n", "more than a term"),
        ("a.txt", "D1||a|b\n" * 1000 + "c\n", "line 1001: 'c' is not like id"),
        ("a.yml", "nlu:\n- intent: greet\n  examples: |\n    - hi\n", "has no lookup"),
        ("a.txt", " \n", "holds no terms"),
        ("a.csv", "", "holds no terms"),
        ("a.txt", "word " * 200, "no usable term.*line 1"),
        ("a.json", '{"a": "A",\n "b" "B"}', "line 2: not valid JSON"),
        ("a.json", '{"a": null}', "key 'a': expected text, not null"),
        ("a.json", '{"apple": ["fruit"]}', "'apple' could be the type of 'fruit', or the reverse"),
        ("a.json", '{"apple": ["Fruit", "Company"]}', "could be the type of"),
        ("a.jsonl", '{"term": "a", "type": "A"}\n{"term": "b"}\n', "line 2: expected the fields 'term' and 'type'"),
        ("a.jsonl", '{"term": "a", "type": "A"}\n"b"\n', "line 2: expected a term with a type"),
        ("a.jsonl", '{"term": "a", "type": "A"}\n{"term": \n', "line [23]: not valid JSON"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_bad_or_ambiguous_is_named(tmp_path, name, content, message):
    with pytest.raises(LaSAError, match=message):
        load(tmp_path, name, content)


@pytest.mark.parametrize(
    ("name", "content", "message", "count"),
    [
        ("a.csv", f"Our terms\n\nterm,type\n{CSV}", r"above the header: line 1 \('Our terms'\)", 3),
        ("a.csv", CSV.encode("cp1252"), r"Windows-1252.*TermList.load\(path, encoding", 3),
        ("a.tsv", f"{TSV}{'a ' * 101}\tA\n", "left out 1 term, as .*: line 4", 3),
        ("a.tsv", "a\tA-B\nb\tAB\n", "differ only in letter case or punctuation", 2),
        ("a.tsv", "term\ttype\n" + "".join(f"t{n}\tD{n}\n" for n in range(30)), "30 types for 30 terms", 30),
        ("terms.tsv", "aspirin Drug\n", "no column of types, so each line is a term of the type 'terms'", 1),
        ("a.json", '{"drug": ["aspirin", "codeine"]}', "read 'aspirin' as a term of the type 'drug'", 2),
        ("a.tsv", "term\ttype\n", "holds no terms", 0),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_doubtful_gets_a_warning(tmp_path, name, content, message, count):
    with pytest.warns(UserWarning, match=message):
        assert len(load(tmp_path, name, content)) == count


def test_types_are_read_as_they_are_meant(tmp_path):
    with pytest.warns(UserWarning, match="'drug' as 'Drug', 'Drug.Food' as 'Drug', 'Food'"):
        terms = load(tmp_path, "a.tsv", "a\tDrug\nb\tdrug\nc\tDrug|Food\nd\tDrug, oral\ne\tDrug\n")
    assert terms == TermList(dict.fromkeys("abe", "Drug") | {"c": ["Drug", "Food"], "d": "Drug, oral"})


def test_lists_from_other_tools():
    stations = TermList(dict.fromkeys(["Vellmouth", "Sarn Ridge", "Old Marrin"], "station"))
    for name in ("rasa-lookup/station.yml", "with-counts/station.txt"):
        assert TermList.load(CASES / f"terms-{name}") == stations
    for name in ("column-per-type/lists.csv", "dialogflow-csv/station.csv", "dialogflow-json/station.json"):
        with pytest.raises(LaSAError, match=r"a column for each type or synonym|each synonym a record"):
            TermList.load(CASES / f"terms-{name}")
    with pytest.warns(UserWarning, match="left out 1 token pattern.*line 2"):
        assert TermList.load(CASES / "terms-spacy-empty-token/patterns.jsonl") == TermList({".GRID": "SKILL"})


def test_token_patterns_are_terms_where_they_are_plain(tmp_path):
    patterns = [
        [{"LOWER": "san"}, {"lower": "francisco"}],
        [{"TEXT": {"REGEX": "^a"}}],
        [{"ORTH": "Winston"}, {"TEXT": "-"}, {"ORTH": "Salem"}],
        [{"LOWER": "new", "OP": "?"}],
        [{"LEMMA": "city"}],
    ]
    with pytest.warns(UserWarning, match="left out 3 token patterns .*line 2, line 4, line 5"):
        terms = load(tmp_path, "a.jsonl", json_lines(*({"label": "GPE", "pattern": each} for each in patterns)))
    assert terms.match("San Francisco, Winston-Salem, new city") == [(0, 13, "GPE"), (15, 28, "GPE")]


def save_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)
    return path


def test_workbooks(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", [("Type", "Term"), *(pair[::-1] for pair in PAIRS), (), ("Jet", 747)])
    assert TermList.load(path) == TERMS | TermList({"747": "Jet"})
    assert TermList.load(save_workbook(tmp_path / "Drug.xlsx", [("a",), ("b",)])).types == ("Drug",)
    with pytest.raises(LaSAError, match="row 4: the spreadsheet has made a date"):
        TermList.load(save_workbook(path, [*PAIRS, (datetime.date(2020, 9, 2), "Gene")]))


def test_a_folder_is_all_its_lists(tmp_path):
    (tmp_path / "more").mkdir()
    files = {"Chemical.txt": "aspirin\n1,2-DMH", "more/Disease": "Ménière's disease", "README.md": "x", ".x": "x"}
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    assert TermList.load(tmp_path) == TERMS
    (tmp_path / "logo.png").write_bytes(b"\x89PNG")
    with pytest.warns(UserWarning, match=r"skipped 'logo\.png'"):
        assert TermList.load(tmp_path) == TERMS


def test_a_models_folder_is_its_list(tmp_path):
    (tmp_path / "tokenizer_config.json").write_text("{}")
    with pytest.raises(LaSAError, match="a model without a term list"):
        TermList.load(tmp_path)
    TERMS.save(tmp_path / "terms.lasa.gz")
    assert TermList.load(tmp_path) == TERMS


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="no /dev/fd")
def test_a_pipe_has_no_name_to_be_a_type():
    def piped(text):
        read, write = os.pipe()
        with open(write, "w", encoding="utf-8") as stream:
            stream.write(text)
        with open(read):
            return TermList.load(f"/dev/fd/{read}")

    assert piped(TSV) == TERMS
    with pytest.raises(LaSAError, match="no name to give them one"):
        piped("aspirin\n")


def test_an_encoding_can_be_named(tmp_path, capsys):
    (tmp_path / "a.tsv").write_bytes("東京\t地名\n".encode("shift-jis"))
    assert TermList.load(tmp_path / "a.tsv", encoding="shift-jis") == TermList({"東京": "地名"})
    assert main(["terms", "info", str(tmp_path / "a.tsv"), "--encoding", "shift-jis"]) == 0
    assert json.loads(capsys.readouterr().out)["types"] == {"地名": 1}


CELLS = st.text("a'=\"#-,;| é", min_size=1, max_size=5).filter(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(["a.tsv", "a.csv", "a.CSV.gz"]))
def test_a_saved_table_loads_back_equal(tmp_path_factory, pairs, name):
    TermList(pairs).save(path := tmp_path_factory.getbasetemp() / name)
    with warnings.catch_warnings(action="ignore"):  # Of the odd types.
        assert TermList.load(path) == TermList(pairs)


def test_a_saved_table_holds_no_formula(tmp_path):
    TermList({"=1+1": "@A", "a;=2": "B"}).save(tmp_path / "a.tsv")
    assert (tmp_path / "a.tsv").read_text() == "term\ttype\n'=1+1\t'@A\n\"a;=2\"\tB\n"


def test_several_sources_make_one_list(tmp_path):
    TermList(PAIRS[:1]).save(tmp_path / "a.tsv")
    assert to_term_list([tmp_path / "a.tsv", dict(PAIRS[1:2]), TermList(PAIRS[2:])]) == TERMS
    assert to_term_list(TERMS) is TERMS
    with pytest.raises(TypeError, match="takes a TermList, a mapping, a path"):
        to_term_list(PAIRS)
    with pytest.raises(FileNotFoundError, match=r"b\.tsv does not exist"):
        to_term_list(tmp_path / "b.tsv")
    PhraseDictionary(["new york"]).save(tmp_path / "a.lasa.gz")
    with pytest.raises(LaSAError, match="is a phrase dictionary"):
        to_term_list(tmp_path / "a.lasa.gz")


@pytest.mark.parametrize(
    ("name", "content", "terms"),
    [
        ("a.txt", "Lee, Ann\nRome, Ohio, USA\n", ["Lee, Ann", "Rome, Ohio, USA"]),
        ("a.txt", "o,p'-DDT\ncis-1,2,3,4-tetrol\n", ["o,p'-DDT", "cis-1,2,3,4-tetrol"]),
        ("a.md", "| term | type |\n|:---|---|\n| gout | Disease |\n", ["gout"]),
    ],
)
def test_commas_in_names_and_a_rule_under_the_header(tmp_path, name, content, terms):
    assert len(found := load(tmp_path, name, content)) == len(terms)
    assert all(term in found for term in terms)
