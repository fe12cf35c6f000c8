"""Columns and keys that share a name."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.data.helpers import examples, read, write
from tests.data.test_formats import workbook

ROWS = [["a good film", "pos", "x", "new"], ["a bad film", "neg", "y", "old"]]


def table_file(suffix, header):
    if suffix == ".xlsx":
        return workbook(Data=[header, *ROWS])
    if suffix == ".jsonl":
        return "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in ROWS)
    if suffix == ".csv":
        return "".join(",".join(row) + "\n" for row in [header, *ROWS])
    stream = io.BytesIO()
    pq.write_table(pa.table(list(map(list, zip(*ROWS, strict=True))), names=header), stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("suffix", "second"),
    [(".jsonl", "Label"), *((s, name) for s in (".csv", ".xlsx", ".parquet") for name in ("label", "Label"))],
)
def test_two_label_columns_are_both_kept(tmp_path, suffix, second):
    path = write(tmp_path, f"a{suffix}", table_file(suffix, ["text", "label", second, "category"]))
    with pytest.warns(UserWarning, match="columns of the same name, which are kept apart: 'label.* and '.abel"):
        assert examples(path, label="2") == [("a good film", "pos"), ("a bad film", "neg")]
    with pytest.warns(UserWarning, match="same name"):
        assert examples(path, label="3") == [("a good film", "x"), ("a bad film", "y")]
    for label in (None, "LABEL"):
        with pytest.warns(UserWarning, match="same name"), pytest.raises(ValueError, match=r"could be.*'pos'.*'x'"):
            read(path, label=label)


def test_a_given_name_cannot_collide_with_a_made_one(tmp_path):
    path = write(tmp_path, "a.csv", table_file(".csv", ["text", "label", "label", "label (column 2)"]))
    with pytest.warns(UserWarning, match="same name"):
        assert [examples(path, label=number)[0][1] for number in "234"] == ["pos", "x", "new"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "a", "label": 0}\n{"label": 0, "text": "b", "label": 1}', "line 2: .*'label' twice"),
        ("a.json", '[\n{"text": "a", "label": 0, "text": "b"}]', "'text' twice"),
        ("a.json", '{"data": [{"text": "a"}], "data": [{"text": "b"}]}', "'data' twice"),
    ],
)
def test_a_repeated_key_is_refused(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(write(tmp_path, name, content))


def test_a_key_repeated_with_its_value_loses_nothing(tmp_path):
    assert examples(write(tmp_path, "a.jsonl", '{"text": "a b", "label": "x", "label": "x"}')) == [("a b", "x")]
