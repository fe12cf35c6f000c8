import gzip
import lzma

import pytest

from lasa_hf.common import input_file
from tests.data.helpers import cells, examples, read, write

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = 'text,label\n"Good, très good",pos\nNot for me at all,neg\nNone,pos\n007,neg\nN/A,neg\nnull,pos\n'
ROWS = [
    ("Good, très good", "pos"),
    ("Not for me at all", "neg"),
    ("None", "pos"),
    ("007", "neg"),
    ("N/A", "neg"),
    ("null", "pos"),
]


def joined(row_format, header=("text", "label")):
    return "".join(row_format.format(*row) + "\n" for row in [header, *ROWS] if row)


SAME_RESULT = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf16.csv": CLEAN.encode("utf-16"),
    "utf16-unmarked.csv": CLEAN.encode("utf-16-le"),
    "utf16-big-end.csv": CLEAN.encode("utf-16-be"),
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "blank-rows.csv": "\n" + CLEAN.replace("None,", "\n  \n,\nNone,") + ",\n\n",
    "header-spelling.csv": CLEAN.replace("text,label", " TEXT , Label"),
    "semicolons.csv": joined("{};{}"),
    "bars.csv": joined("{}|{}"),
    "excel-hint.csv": "sep=;\n" + joined("{};{}"),
    "all-quoted.csv": joined('"{}", "{}"'),
    "trailing-comma.csv": CLEAN.replace("\n", ",\n"),
    "reversed.csv": joined('{1},"{0}"'),
    "pandas-index.csv": "," + "".join(f"{n - 1}," * bool(n) + line for n, line in enumerate(CLEAN.splitlines(True))),
    "tabs.tsv": joined("{}\t{}"),
    "all-quoted.tsv": joined('"{}"\t"{}"'),
    "tabs.txt": joined("{}\t{}"),
    "tabs.csv": joined("{}\t{}"),
    "commas.txt": CLEAN,
    "no-header.tsv": joined("{}\t{}", header=()),
    "CAPITALS.CSV.GZ": gzip.compress(CLEAN.encode(), mtime=0),
    "unannounced-gzip.csv": gzip.compress(CLEAN.encode(), mtime=0),
    "rows.csv.xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", SAME_RESULT)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name):
    assert examples(write(tmp_path, name, SAME_RESULT[name])) == ROWS


@pytest.mark.parametrize(
    "above", ["Reviews, May\n\n", "Reviews of May,\n,\n", "Reviews\nExported,2024-05-01\nDescription,All of them\n"]
)
def test_rows_above_the_header_are_skipped_aloud(tmp_path, above):
    with pytest.warns(UserWarning, match=r"above the header: line 1 \('Reviews"):
        assert examples(write(tmp_path, "a.csv", above + CLEAN)) == ROWS


@pytest.mark.parametrize("mark", ";|\t")
def test_titles_do_not_hide_the_delimiter(tmp_path, mark):
    content = "Reviews, May\nDraft\nDo not share\nAsk Ann\nPage 1\n\n" + joined(f"{{}}{mark}{{}}")
    with pytest.warns(UserWarning, match="above the header"):
        assert examples(write(tmp_path, "a.csv", content)) == ROWS


def test_a_tab_before_a_familiar_word_is_no_header(tmp_path):
    assert examples(write(tmp_path, "a.csv", 'label,text\na,"Bad\tquality"\nb,Good\n'))[0] == ("Bad\tquality", "a")


def test_quoted_cells_keep_their_lines_and_quotes(tmp_path):
    for name, mark in (("a.csv", ","), ("a.tsv", "\t")):
        content = f'text{mark}label\r\n"One\r\n\r\nsaid ""no"""{mark}a\r\nTwo{mark}b\r\n'
        assert examples(write(tmp_path, name, content)) == [('One\n\nsaid "no"', "a"), ("Two", "b")]


@pytest.mark.parametrize(
    "texts", [['"It opens a quote', "and none closes it"], ['"Yes," she said', '"No"'], ['a 5" nail', '"Whole"']]
)
def test_tsv_with_quotes_in_its_text(tmp_path, texts):
    path = write(tmp_path, "a.tsv", f"text\tlabel\n{texts[0]}\ta\n{texts[1]}\tb\n")
    assert examples(path) == [(texts[0], "a"), (texts[1], "b")]


def test_quotes_that_would_merge_rows(tmp_path):
    content = 'label\ttext\na\t"It opens\nb\tand closes"\nb\tThird\n'
    path = write(tmp_path, "a.tsv", content)
    with pytest.raises(ValueError, match=r"fewer rows if quotes enclose cells.*`quoting="):
        read(path)
    assert examples(path, quoting="none") == [('"It opens', "a"), ('and closes"', "b"), ("Third", "b")]
    assert examples(path, quoting="csv") == [("It opens\nb\tand closes", "a"), ("Third", "b")]
    with pytest.warns(UserWarning, match="`quoting='none'`"):
        assert len(examples(write(tmp_path, "a.csv", content.replace("\t", ",")))) == 2


def test_semicolons_with_decimal_commas(tmp_path):
    schema, rows = read(write(tmp_path, "a.csv", "Satz;Note\nGut, ja;1,5\nNicht so gut;3,250\nSehr teuer;1.204,5\n"))
    assert (schema.name, rows) == ("regression", [("Gut, ja", 1.5), ("Nicht so gut", 3.25), ("Sehr teuer", 1204.5)])


def test_two_delimiters_that_fit_equally(tmp_path):
    assert examples(write(tmp_path, "a.csv", "very good;1,5\nvery bad;2,5\n")) == [
        ("very good", 1.5),
        ("very bad", 2.5),
    ]
    path = write(tmp_path, "a.csv", "a,b;c\nd,e;f\n")
    with pytest.raises(ValueError, match="`delimiter`"):
        read(path)
    assert examples(path, delimiter=";", header=False, text="1", label="2") == [("a,b", "c"), ("d,e", "f")]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_one_column_is_not_split_at_its_punctuation(tmp_path, name):
    texts = ["It was good; really good", "It was not for me", "Fine for the price; thanks", "It broke on day one"]
    for header in ("", "review\n"):
        rows, [column] = cells(write(tmp_path, name, header + "\n".join(texts)))
        assert [row[column] for row in rows] == texts


def test_a_first_row_that_could_be_a_header(tmp_path):
    path = write(tmp_path, "a.csv", "apple pie,food\nred car,vehicle\nblue sky,nature\n")
    with pytest.raises(ValueError, match=r"line 1.*`header=True` or `header=False`"):
        read(path)
    assert len(examples(path, header=False, text="1", label="2")) == 3
    assert len(examples(path, header=True, text="Apple Pie", label="food")) == 2


def test_a_label_that_is_a_familiar_column_name_makes_no_header(tmp_path):
    path = write(tmp_path, "a.csv", "Why not,question\nIt broke again today,complaint\nWhere is it now,question\n")
    assert examples(path)[0] == ("Why not", "question")


def test_unfamiliar_names_are_a_header_if_unlike_their_columns(tmp_path):
    rows = "".join(f"this is message number {n},{'ab'[n % 2]}\n" for n in range(6))
    schema, found = read(write(tmp_path, "a.csv", "Nachricht,Abteilung\n" + rows))
    assert (schema.texts, schema.label, len(found)) == (("Nachricht",), ("Abteilung",), 6)


def test_a_cell_longer_than_the_csv_modules_limit(tmp_path):
    assert len(examples(write(tmp_path, "a.csv", f"text,label\n{'ab ' * 100_000}c,a\nb,b\n"))[0][0]) == 300_001


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "one, two,pos\n", "line 8: 3 cells where the table has 2"),
        (CLEAN + "broken over\ntwo lines,pos\n", "line 8: 1 cell where the table has 2"),
        (CLEAN + '"cut off,pos\nmore,neg\n', "line 8: a quoted cell does not end.*`quoting='none'`"),
        (CLEAN + CLEAN, "line 8: the header again"),
        ("text,label\n", "holds no rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut off or damaged"),
        (bytes(range(256)) * 9, "is not text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls workbook"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=rf"a\.csv.*{message}"):
        read(write(tmp_path, "a.csv", content))


def test_a_line_over_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_LINE_CHARACTERS", 30)
    with pytest.raises(ValueError, match="line 8: over the limit of 30"):
        read(write(tmp_path, "a.csv", CLEAN + "x" * 29 + ",a\n"))
