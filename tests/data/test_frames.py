"""DataFrames and Series as people have them."""

import numpy as np
import pandas as pd
import pytest

from lasa_hf import LaSAError
from lasa_hf.data import convert, load_data
from lasa_hf.data.frames import read_frame
from lasa_hf.data.options import ReadOptions
from lasa_hf.phrases import build_dictionary
from lasa_hf.pretraining.documents import Corpus

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TEXTS = [f"the film {word} was {mood}" for word in "abcd" for mood in ("good", "bad")]
LABELS = ["liked", "disliked"] * 4
FRAME = pd.DataFrame({"text": TEXTS, "label": LABELS})


def examples(data, **options):
    read = load_data(data, **options)
    return read.task, read.labels, sorted((row["text"], row["label"]) for row in [*read.train, *read.validation])


def cells(data):
    return [row.cells for row in read_frame(data).rows()]


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.astype("category"),
        FRAME.astype({"label": pd.CategoricalDtype(["unused", "liked", "disliked"])}),
        FRAME.astype(object),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.set_axis([3, 3, 1, 1, -5, 9, 0, 0]),
        FRAME.set_axis(pd.MultiIndex.from_product([["x", "y"], range(4)], names=[None, "id"])),
        FRAME.set_index("text"),
        FRAME.set_index("text", drop=False),
        FRAME.set_axis([0, 1], axis=1),
        FRAME.set_axis(pd.MultiIndex.from_tuples([("text", ""), ("gold", "label")]), axis=1),
        FRAME.to_numpy(),
        pd.Series(FRAME.to_dict("records")),
        *(
            pd.DataFrame({"text": [*TEXTS, "no label"], "label": pd.Series([*LABELS, missing], dtype=kind)})
            for missing, kind in ((np.nan, object), (pd.NA, object), (pd.NA, "string"), (None, "category"))
        ),
    ],
)
def test_a_frame_reads_as_its_rows_do(frame):
    assert examples(frame) == examples(FRAME.to_dict("records"))


def test_columns_are_named_as_pandas_names_them():
    frame = pd.DataFrame({2: TEXTS[::-1], 0: TEXTS, 1: LABELS, ("a", "b"): TEXTS})
    assert examples(frame, text=0, label=1) == examples(frame, text=("a", "b"), label=[1]) == examples(FRAME)
    assert (
        len(load_data(pd.DataFrame({0: list("aabbccdd"), "text": TEXTS, "label": LABELS}), group_by=0).validation) == 2
    )


def test_class_numbers_stay_classes_beside_a_missing_one():
    frame = pd.DataFrame({"text": [*TEXTS, "none"], "label": [0, 1] * 4 + [np.nan]})
    assert examples(frame)[:2] == ("classes", ("0", "1"))


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
def test_sets_of_labels(kind):
    frame = FRAME.assign(label=[kind(names) for names in (["a", "b"], ["b"], [], ["a"]) * 2])
    assert examples(frame) == examples(frame.assign(label=frame["label"].map(sorted)).to_dict("records"))


def test_cells_become_pythons_own():
    entities = np.array([{"start": np.int64(0), "end": np.int32(3), "label": np.str_("X")}])
    (row,) = cells(pd.DataFrame({"a": [entities], "b": [pd.NaT], "c": np.float32([0.5]), "d": pd.array([1], "Int8")}))
    assert row == {"a": [{"start": 0, "end": 3, "label": "X"}], "b": None, "c": 0.5, "d": 1}
    assert {type(row["a"][0]["start"]), type(row["d"])} == {int}


@pytest.mark.parametrize("kind", [pd.Series, pd.Index, pd.Categorical, pd.array, lambda x: np.array(x, dtype=object)])
def test_a_column_alone_is_texts(kind):
    assert cells(kind(["a", None, "b"])) == [{"text": "a"}, {"text": None}, {"text": "b"}]


def test_repeated_column_names_are_kept_apart():
    assert cells(pd.DataFrame([[1, 2]], columns=["a", "a"])) == [{"a (column 1)": 1, "a (column 2)": 2}]


def test_frames_as_splits():
    for data in (load_data({"train": FRAME, "validation": FRAME[:2]}), load_data(FRAME, validation=FRAME[:2])):
        assert (len(data.train), list(data.validation["text"])) == (8, TEXTS[:2])


def test_an_empty_frame():
    with pytest.raises(LaSAError, match="the DataFrame holds no rows"):
        load_data(FRAME[:0])


def test_converting(tmp_path):
    convert(FRAME, tmp_path / "a.jsonl")
    assert pd.read_json(tmp_path / "a.jsonl", lines=True).equals(FRAME)


def test_counting_phrases():
    expected = build_dictionary(texts=TEXTS, min_count=2).checksum
    assert build_dictionary(FRAME, min_count=2).checksum == expected
    assert build_dictionary(texts=pd.Series([*TEXTS, np.nan]), min_count=2).checksum == expected
    with pytest.raises(LaSAError, match="could be in 'a', 'b'"):
        build_dictionary(texts=FRAME.set_axis(["a", "b"], axis=1))


def test_a_corpus_to_adapt_to(tmp_path):
    (tmp_path / "a.txt").write_text("\n\n".join(TEXTS))
    for data in (FRAME, FRAME["text"], pd.Series([str(tmp_path / "a.txt")])):
        assert list(Corpus(data, ReadOptions()).passages(lambda _: None)) == list(enumerate(TEXTS))
