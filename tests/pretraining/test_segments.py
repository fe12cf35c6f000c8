import gzip
import tracemalloc
from itertools import groupby

import pytest
from datasets import Dataset

from lasa_hf.data.options import ReadOptions
from lasa_hf.pretraining import documents, segments
from lasa_hf.pretraining.documents import Corpus
from lasa_hf.pretraining.segments import split_segments, write_segments
from tests import tiny

DOCUMENTS = [["she moved to quiz city", "the film was oxen good as well", "or bad"], ["good"], ["in New York was"] * 9]


def read(path, **options):
    passages = Corpus(path, ReadOptions(**options)).passages(lambda _: None)
    return [[text for _, text in group] for _, group in groupby(passages, lambda passage: passage[0])]


@pytest.mark.parametrize("kind", tiny.TOKENIZERS)
@pytest.mark.parametrize("batch_characters", [1, 30, 10_000])
def test_segments_are_contiguous_whole_words_of_one_document(kind, batch_characters, tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "_BATCH_CHARACTERS", batch_characters)
    tokenizer, file = tiny.TOKENIZERS[kind](), tmp_path / "segments.arrow"
    count = write_segments(((n, line) for n, lines in enumerate(DOCUMENTS) for line in lines), tokenizer, 10, file)
    rows = Dataset.from_file(str(file)).to_list()
    assert count == len(rows) > len(DOCUMENTS)
    for lines, (_, group) in zip(DOCUMENTS, groupby(rows, lambda row: row["document"]), strict=True):
        ids, whole = [row["input_ids"] for row in group], tokenizer(" ".join(lines))["input_ids"]
        assert all(len(row) <= 10 and [row[0], row[-1]] == [whole[0], whole[-1]] for row in ids)
        assert [piece for row in ids for piece in row[1:-1]] == whole[1:-1]
        words = [word for row in ids for word in tokenizer.decode(row[1:-1]).lower().split()]
        assert words == " ".join(lines).lower().split()


def test_a_word_longer_than_a_segment_is_cut(tmp_path):
    assert write_segments([(0, "x" * 20)], tiny.TOKENIZERS["wordpiece"](), 10, tmp_path / "a") == 3


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("a.txt", str.encode),
        ("a.txt", lambda text: text.replace("\n\n", "\n \n\n").replace("\n", "\r\n").encode("utf-16")),
        ("a.txt.gz", lambda text: gzip.compress(text.encode("utf-8-sig"))),
    ],
)
def test_blank_lines_and_files_part_the_documents(tmp_path, name, encode):
    (tmp_path / name).write_bytes(encode("\n\n".join(map("\n".join, DOCUMENTS))))
    (tmp_path / "b.txt").write_text("The last one.")
    assert read(tmp_path) == [*DOCUMENTS, ["The last one."]]


def test_a_row_or_on_request_a_line_is_a_document(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "One \\ud83d here."}\n{"text": "Two\\n\\nparts."}\n')
    assert read(tmp_path / "a.jsonl") == [["One \ufffd here."], ["Two\n\nparts."]]
    (tmp_path / "a.txt").write_text("The first one.\nThe second one.\n")
    assert read(tmp_path / "a.txt", input_format="text") == [["The first one."], ["The second one."]]


def test_a_long_line_is_read_in_parts_that_end_between_words(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_LONGEST_PASSAGE", 12)
    (tmp_path / "a.txt").write_text("she moved to New York today")
    assert read(tmp_path / "a.txt") == [["she moved", "to New", "York today"]]


def test_memory_does_not_grow_with_the_corpus(tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "_BATCH_CHARACTERS", 5000)
    tokenizer = tiny.TOKENIZERS["wordpiece"]()

    def peak(lines):
        tracemalloc.start()
        write_segments(((0, "the film was good " * 10) for _ in range(lines)), tokenizer, 64, tmp_path / "a")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(2000) < 1.5 * peak(200)


@pytest.mark.parametrize(("per_document", "expected"), [(1, 10), (3, 12), (200, 10)])
def test_whole_documents_are_held_out_or_else_the_end(per_document, expected):
    rows = Dataset.from_dict(
        {"input_ids": [[n] for n in range(198)], "document": [n // per_document for n in range(198)]}
    )
    train, held_out = ({row["input_ids"][0] for row in part} for part in split_segments(rows, seed=0))
    assert (len(held_out), train | held_out, train & held_out) == (expected, set(range(198)), set())
    if per_document == 200:
        assert held_out == set(range(188, 198))
    else:
        assert not {n // per_document for n in train} & {n // per_document for n in held_out}


def test_headings_alone_are_not_held_out():
    bodies = [([0], 2 * n) if part == 0 else ([1] * 100, 2 * n + 1) for n in range(12) for part in range(31)]
    rows = Dataset.from_list([{"input_ids": ids, "document": document} for ids, document in bodies])
    assert sum(len(row["input_ids"]) for row in split_segments(rows, seed=0)[1]) == 19 * 100
