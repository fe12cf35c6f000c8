import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, Features, List, Value

from lasa_hf.data import formats
from lasa_hf.data.formats import json_records
from lasa_hf.data.formats.base import Format
from lasa_hf.data.options import ReadOptions
from lasa_hf.data.sources import Source
from lasa_hf.data.table import Row, table_of_records
from tests.data.helpers import examples, read, write

pytestmark = pytest.mark.filterwarnings("error")

ROWS = [("Très good film", "1"), ("None", "0"), ("007", "1")]
RECORDS = [{"text": text, "label": int(label)} for text, label in ROWS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


SHEET = [["text", "label"], ["Très good film", 1], [], ["None", 0.0], ["007", 1]]
FILES = {
    "lines.jsonl": LINES,
    "lines.json": LINES,
    "lines.txt": LINES,
    "untidy.jsonl": "\ufeff" + LINES.replace("\n", "\r\n \r\n"),
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "pandas.json": pd.DataFrame(RECORDS).to_json(),
    "pandas-index.json": pd.DataFrame(RECORDS).to_json(orient="index"),
    "rows.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "rows.xlsx": workbook(Reviews=SHEET),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    "labels.txt": "".join(f"{label} {text}\n" for text, label in ROWS),
}


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_rows(tmp_path, name, suffix):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    assert examples(write(tmp_path, name + suffix, gzip.compress(content) if suffix else content)) == ROWS


class Dialect(json_records.JsonRecords):
    name = "dialect"

    def claims(self, file, request):
        return super().claims(file, request) and "verdict" in file.head[0]

    def read(self, file, request):
        found = super().read(file, request).rows()
        rows = [Row(place, {"text": cells["body"], "label": cells["verdict"]}) for place, cells in found]
        return table_of_records(file.name, "dialect", lambda: iter(rows))


class Notes(Format):
    name = "notes"

    def claims_folder(self, folder, request):
        return any(folder.glob("*.note"))

    def read_folder(self, folder, request):
        rows = [Row(path.name, {"text": path.read_text(), "label": path.stem}) for path in sorted(folder.iterdir())]
        return table_of_records(str(folder), "notes", lambda: iter(rows))


def test_a_new_format_needs_only_its_place_in_the_list(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", [Dialect(), Notes(), *formats.FORMATS])
    path = write(tmp_path, "a.jsonl", LINES.replace("text", "body").replace("label", "verdict"))
    assert read(path)[0].texts == ("text",)
    assert read(path, input_format="json")[0].texts == ("body",)
    assert examples(write(tmp_path, "b.jsonl", LINES)) == ROWS
    with pytest.raises(ValueError, match=r"`input_format` has to be one of 'dialect', 'notes', .*'csv'.*not 'cvs'"):
        read(path, input_format="cvs")

    (tmp_path / "splits").mkdir()
    for name in ("train/a.note", "train/b.note", "test/a.note"):
        write(tmp_path / "splits", name, "words")
    assert examples(tmp_path / "splits" / "train") == [("words", "a"), ("words", "b")]
    assert len(Source(tmp_path / "splits", ReadOptions()).open("test", None, needs_labels=True).sample) == 1


def test_the_limit_is_on_a_json_file_and_on_each_of_json_lines(tmp_path, monkeypatch):
    content = json.dumps(RECORDS, indent=1)
    path = write(tmp_path, "a.json", content)
    monkeypatch.setattr(json_records, "MAX_ROW_CHARACTERS", len(content))
    assert examples(path) == ROWS
    assert examples(write(tmp_path, "a.jsonl", LINES * 9)) == ROWS * 9
    monkeypatch.setattr(json_records, "MAX_ROW_CHARACTERS", len(content) - 1)
    with pytest.raises(ValueError, match=f"over the limit of {len(content) - 1} .*Use JSON Lines"):
        read(path)
    with pytest.raises(ValueError, match="line 4: over the limit"):
        read(write(tmp_path, "a.jsonl", LINES + json.dumps({"text": content, "label": 1})))


def test_keys_that_differ_in_every_row_do_not_each_become_a_column(tmp_path):
    records = [{"text": f"text {n}", "label": n % 2, f"key {n}": n} for n in range(1500)]
    source = Source(write(tmp_path, "a.json", json.dumps(records)), ReadOptions())
    with pytest.warns(UserWarning, match="1,502 different fields.*'other_fields'"):
        table = source.open("", None, needs_labels=True)
    assert len(table.columns) == 101
    for record, (_, cells) in zip(records, table.rows(), strict=True):
        rare = cells.pop("other_fields") or {}
        assert {key: cell for key, cell in cells.items() if cell is not None} | rare == record


@pytest.mark.parametrize("folder", ["~", "s3:x"])
def test_a_parquet_files_path_is_only_a_path(tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, f"{folder}/a.parquet", FILES["rows.parquet"])
    assert examples(f"{folder}/a.parquet") == ROWS


def test_a_lone_surrogate_becomes_a_replacement_character(tmp_path):
    assert examples(write(tmp_path, "a.jsonl", '{"text": "a \\ud83d", "label": 1}'))[0][0] == "a \ufffd"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", LINES + '{"text": oops}\n' + LINES, "line 4: not valid JSON"),
        ("a.jsonl", LINES + '{"text": "cut', "line 4: not valid JSON"),
        ("a.json", json.dumps(RECORDS)[:-1], "cut off"),
        ("a.json", "[[1, 2], [3, 4]]", "record 1: expected an object"),
        ("a.json", json.dumps(RECORDS)[:-1] + ",\n]", "line 2: not valid JSON.*Remove the comma"),
        ("a.json", json.dumps(RECORDS[0], indent=1) * 2, "not valid JSON.*Put each row on one line"),
        ("a.jsonl", LINES + "[" * 100_000, "line 4: this JSON is nested too deeply"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[]", "holds no rows"),
        ("a.json", "{}", "holds no rows"),
        ("a.json", json.dumps({"old": RECORDS, "new": RECORDS}), "several lists of rows"),
        ("a.jsonl", '{"text": {"en": "a"}, "label": 1}', "line 1: expected text"),
        ("a.parquet", FILES["rows.parquet"][:-20], "is damaged, or is not Parquet"),
        ("a.xlsx", FILES["rows.xlsx"][:-200], "is damaged, or is not an xlsx"),
        ("a.xlsx", workbook(), "holds no rows"),
        (
            "a.txt",
            "The cat sat on the mat.\nThe dog, the cat.\nThe end of the day\n",
            "`input_format='labelled-lines'`",
        ),
        ("a.conll", "New B-LOC\nYork I-LOC\nis\nbig O\n", "line 3: 1 column where"),
        ("a.conll", "It O\n\nNew B-LOC\nYork I-LOC\nis 0\n", "line 3: word 3 has '0'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_the_cause(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(write(tmp_path, name, content))


def test_a_workbook_with_two_sheets_and_a_title(tmp_path):
    path = write(tmp_path, "a.xlsx", workbook(Notes=[["Ask Finance"]], Data=[["Reviews of May"], [], *SHEET]))
    with pytest.raises(ValueError, match=r"'Notes', 'Data'.*`sheet`"):
        read(path)
    with pytest.warns(UserWarning, match="above the header: row 1"):
        assert examples(path, sheet="Data") == ROWS


def test_class_names_come_with_parquet_from_datasets(tmp_path):
    features = Features({"text": Value("string"), "label": ClassLabel(names=["yes", "no"])})
    Dataset.from_dict({"text": ["a", "b", "c"], "label": [1, -1, 0]}, features).to_parquet(tmp_path / "a.parquet")
    with pytest.warns(UserWarning, match=r"set aside 1 row without a label \('-1'\): row 2"):
        schema, rows = read(tmp_path / "a.parquet")
    assert (schema.labels, rows) == (("yes", "no"), [("a", "no"), ("c", "yes")])


def test_tag_names_come_with_a_dataset():
    features = Features({"tokens": List(Value("string")), "ner_tags": List(ClassLabel(names=["O", "B-X", "I-X"]))})
    dataset = Dataset.from_dict({"tokens": [["a", "b", "c"]], "ner_tags": [[1, 2, 0]]}, features)
    assert examples(dataset) == [(["a", "b", "c"], ["B-X", "I-X", "O"])]


def test_fasttext_lines_with_several_labels(tmp_path):
    schema, rows = read(write(tmp_path, "a.txt", "__label__b __label__a One text\n__label__a Another\n"))
    assert (schema.name, rows) == ("multi-label", [("One text", ["a", "b"]), ("Another", ["a"])])


WORDS = ["New", "York", "Paris", "met", "Ann", "Lee"]
IOB2 = ["B-LOC", "I-LOC", "B-LOC", "O", "B-PER", "I-PER"]


@pytest.mark.parametrize(
    "tags",
    [
        IOB2,
        ["I-LOC", "I-LOC", "B-LOC", "O", "I-PER", "I-PER"],
        ["B-LOC", "E-LOC", "S-LOC", "O", "B-PER", "E-PER"],
        ["B-LOC", "L-LOC", "U-LOC", "O", "B-PER", "L-PER"],
    ],
    ids=["IOB2", "IOB1", "BIOES", "BILOU"],
)
@pytest.mark.parametrize(("name", "line", "gap"), [("a.txt", "{} NN {}\n", "\n"), ("a.tsv", "{}\t{}\r\n", "\t\r\n")])
def test_tag_schemes_are_read_as_iob2(tmp_path, tags, name, line, gap):
    sentence = "".join(map(line.format, WORDS, tags))
    schema, rows = read(
        write(tmp_path, name, "-DOCSTART- -X- O\n" * (name == "a.txt") + gap + sentence + gap + sentence)
    )
    assert rows == [(WORDS, IOB2)] * 2
    assert schema.labels == ("O", "B-LOC", "I-LOC", "B-PER", "I-PER")


def test_conll_words_that_look_like_comments_quotes_or_nothing(tmp_path):
    words = ["#", "#tag", '"', '"so', "\u200b", "\xa0", "Ann"]
    tags = ["O"] * 6 + ["B-PER"]
    content = "# sent_id = 1\n" + "".join(map("{}\t{}\n".format, words, tags))
    assert examples(write(tmp_path, "a.txt", content)) == [(words, tags)]


def test_conllu_gives_parts_of_speech(tmp_path):
    lines = [("1-2", "del", "_"), ("1", "de", "ADP"), ("2", "el", "DET"), ("3", "mar", "NOUN")]
    content = "# text = del mar\n" + "".join(f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n" for n, word, tag in lines)
    assert examples(write(tmp_path, "a.conllu", content)) == [(["de", "el", "mar"], ["ADP", "DET", "NOUN"])]


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("cola_dev.tsv", 100, {"label": "2"}),
        ("mrpc_train.tsv", 99, {}),
        ("rte_dev.tsv", 199, {}),
        ("stsb_dev.tsv", 150, {}),
    ],
)
def test_real_tables_load_with_every_row_and_character(data_dir, name, rows, options):
    path = data_dir / "raw_samples" / name
    found = examples(path, **options)
    lines = path.read_text(encoding="utf-8").splitlines()[-rows:]
    assert len(found) == rows
    for (*texts, _), line in zip(found, lines, strict=True):
        assert set(texts) <= {cell.strip() for cell in line.split("\t")}


def test_real_conll_loads_with_every_word(data_dir):
    path = data_dir / "raw_samples" / "conll2003_testa.txt"
    words = [line.split()[0] for line in path.read_text().splitlines() if line.strip() and "DOCSTART" not in line]
    assert [word for sentence, _ in examples(path) for word in sentence] == words
