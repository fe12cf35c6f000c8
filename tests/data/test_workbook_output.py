"""Rows written as a workbook, and read back."""

import datetime
import random
from zipfile import ZipFile

import openpyxl
import pytest

from lasa_hf import LaSAError, TermList
from lasa_hf.common.output import Output
from lasa_hf.data import convert
from lasa_hf.data.writing import save_rows
from tests.data.helpers import cells, examples, labelled

FORMULAS = ["=1+1", '=HYPERLINK("x")', " =1", "+1", "-1", "@SUM(A1)", "#N/A", "{=1}", "'=1", "007"]


@pytest.fixture
def saved(tmp_path):
    def save(rows, fields=()):
        save_rows(rows, Output(tmp_path / "a.xlsx", [], overwrite=True), "xlsx", fields)
        return tmp_path / "a.xlsx"

    return save


def values(path):
    return [list(sheet.values) for sheet in openpyxl.load_workbook(path)]


def test_text_is_never_a_formula_and_needs_no_apostrophe(saved):
    path = saved([{"=A1": text} for text in FORMULAS])
    column = openpyxl.load_workbook(path).active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [(text, "s") for text in ["=A1", *FORMULAS]]
    assert all(cell.quotePrefix for cell in column[:7])
    assert b"<f" not in ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_any_text_comes_back(saved):
    generator = random.Random(0)
    parts = [
        *map(chr, range(33)),
        "\r\n",
        "_",
        "_x",
        "x",
        "0041",
        "_x0041",
        "_x001B_",
        "_x005F_",
        "\uffff",
        "😀",
        "<&",
    ]
    rows = [{"id": number, "text": "".join(generator.choices(parts, k=8))} for number in range(200)]
    assert cells(saved(rows), text="text")[0] == rows


def test_values_keep_their_type_unless_excel_would_change_them(saved):
    moment = datetime.datetime(2024, 5, 1, 12)
    kept = [3, 0.25, True, None, moment]
    changed = [10**18 + 1, float("nan"), float("inf"), ["a", 1], moment.replace(tzinfo=datetime.UTC), "\ud83d"]
    ((_, row),) = values(saved([{f"c{number}": value for number, value in enumerate(kept + changed)}]))
    assert row == (*kept, "1000000000000000001", None, "inf", '["a", 1]', "2024-05-01 12:00:00+00:00", "\ufffd")
    assert values(saved([], ["a", "b"])) == [[("a", "b")]]


def test_rows_beyond_a_sheet_go_on_in_another(saved, monkeypatch):
    monkeypatch.setattr("lasa_hf.data.workbooks._MOST_ROWS", 3)
    with pytest.warns(UserWarning, match="the workbook has 3 sheets"):
        path = saved({"n": number} for number in range(5))
    assert values(path) == [[("n",), (0,), (1,)], [("n",), (2,), (3,)], [("n",), (4,)]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", ["a" * 32_768, "😀" * 16_384], ids=["letters", "emoji"])
def test_a_text_is_never_cut_to_fit_a_cell(tmp_path, text):
    rows = [{"text": text[1:], "label": "a"}, {"text": text, "label": "b"}]
    with pytest.raises(LaSAError, match=r"Row 2 has [\d,]+ characters in 'text'"):
        convert(rows, tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())
    convert(rows[:1], tmp_path / "a.xlsx")
    assert examples(tmp_path / "a.xlsx") == [(text[1:], "a")]


@pytest.mark.parametrize(
    "rows",
    [
        labelled(["=a", "b"]),
        labelled([1, 2]),
        labelled([0.5, 2.25]),
        labelled([["a", "b"], []]),
        [{"text": "=x\r\n😀 Ann", "entities": [[6, 9, "PER"]]}, {"text": "Nobody", "entities": []}],
        [{"tokens": ["Ann", "left"], "tags": ["NOUN", "VERB"]}] * 2,
    ],
)
def test_converted_data_reads_as_its_original(tmp_path, rows):
    assert convert(rows, tmp_path / "a.xlsx") == 2
    assert examples(tmp_path / "a.xlsx") == examples(rows)


def test_a_term_list_is_saved_as_a_workbook(tmp_path):
    terms = TermList({"=A1": "Cell", "007": "Agent"})
    terms.save(tmp_path / "a.xlsx")
    assert set(values(tmp_path / "a.xlsx")[0]) == {("term", "type"), *terms.items()}
    assert set(TermList.load(tmp_path / "a.xlsx").items()) == set(terms.items())
