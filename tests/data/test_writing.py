import csv
import datetime
import io
import json

import pytest

from lasa_hf.data.writing import to_json, write_csv


@pytest.mark.parametrize(
    ("value", "written"),
    [
        *((text, f"'{text}") for text in ("=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1")),
        *((text, text) for text in ("-1", "-2.5", "a;=1", 'say "hi"\nagain', "007")),
        (-0.5, "-0.5"),
        (None, ""),
        (["é", "=1"], '["é", "=1"]'),
    ],
)
def test_csv_cells_are_never_formulas(value, written):
    stream = io.StringIO(newline="")
    write_csv([{"=name": value, "n": 1}], stream)
    stream.seek(0)
    assert list(csv.reader(stream)) == [["'=name", "n"], [written, "1"]]


def test_json_is_strict_and_safe_to_print():
    text = "é\x1b[31m\x9b\u202e\u2028\ud800"
    written = to_json({"text": text, "numbers": [float("nan"), 1], "day": datetime.date(2024, 5, 1)})
    assert written.isprintable()
    assert json.loads(written) == {"text": text, "numbers": [None, 1], "day": "2024-05-01"}
