"""Small files that would cost much to read."""

import gzip
import json
import lzma

import pandas as pd
import pytest

from lasa_hf import TermList
from lasa_hf.common import input_file
from lasa_hf.data.formats import json_records
from tests.data.helpers import examples, labelled, read, write
from tests.data.test_formats import workbook

LONG = "a" * 30_000
FILES = {
    "a.csv.gz": gzip.compress(f"text,label\n{LONG},x\n".encode() * 9),
    "a.json.xz": lzma.compress(json.dumps([{"text": LONG, "label": "x"}] * 9).encode()),
    "a.xlsx": workbook(Rows=[["text", "label"], *([f"{number}{LONG}", "x"] for number in range(9))]),
    "a.parquet": pd.DataFrame({"text": [LONG * 99], "label": ["x"]}).to_parquet(compression="zstd"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_unpacks_to_too_much(tmp_path, monkeypatch, name):
    monkeypatch.setattr(input_file, "ALWAYS_UNPACKED_BYTES", 100_000)
    for load in (read, TermList.load)[: 1 if "parquet" in name else 2]:
        with pytest.raises(ValueError, match=f"{name} unpacks to over .* 200 times its size"):
            load(write(tmp_path, name, FILES[name]))


def test_the_limit_takes_both_the_size_and_the_ratio(tmp_path, monkeypatch):
    assert len(examples(write(tmp_path, "a.json.xz", FILES["a.json.xz"]))) == 9
    monkeypatch.setattr(input_file, "ALWAYS_UNPACKED_BYTES", 100)
    assert len(examples(write(tmp_path, "a.json.gz", gzip.compress(json.dumps(labelled("ab" * 99)).encode())))) == 198


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_nesting(tmp_path, name):
    def nested(depth):
        return write(tmp_path, name, '{"text": "Hi", "label": "a", "more": ' + "[" * depth + "]" * depth + "}")

    assert examples(nested(99)) == [("Hi", "a")]
    for depth in (100, 600):
        with pytest.raises(ValueError, match="nested too deeply, over the limit of 100 levels"):
            read(nested(depth))


@pytest.mark.parametrize("name", ["a.json", "a.json.gz"])
def test_json_over_the_limit(tmp_path, monkeypatch, name):
    monkeypatch.setattr(json_records, "MAX_ROW_CHARACTERS", 1000)
    content = json.dumps(labelled("ab" * 20), indent=1 if name.endswith("gz") else None).encode()
    with pytest.raises(ValueError, match=r"over the limit of 1,000 bytes of JSON\. Use JSON Lines"):
        read(write(tmp_path, name, gzip.compress(content) if name.endswith("gz") else content))
