import gzip

import pytest

from lasa_hf.data.options import ReadOptions
from lasa_hf.pretraining.documents import Corpus
from tests.data.helpers import write

pytestmark = pytest.mark.filterwarnings("error")


def passages(path, **options):
    return list(Corpus(path, ReadOptions(**options)).passages(lambda _: None))


def texts(path, **options):
    return [text for _, text in passages(path, **options)]


@pytest.mark.parametrize(
    "content",
    [
        "•\tBuy the milk\n•\tWalk the dog\nThat is all.\n",
        "1.\tThe tenant pays.\n2.\tThe owner repairs.\n" * 3,
        "Row on\nSail away\n\n" * 3,
    ],
)
def test_prose_is_running_text(tmp_path, content):
    assert texts(write(tmp_path, "a.txt", content)) == list(filter(None, content.splitlines()))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("text\tlabel\n" + "the cat sat\ta\n" * 4, {}),
        ("the cat sat\ta\nthe cat sat\tb\n" * 2, {}),
        ("the DET\ncat NOUN\nsat VERB\n\n" * 4, {}),
        ("n,wording\n" + "1,the cat sat\n" * 4, {"text": "wording"}),
        ("1^the cat sat\n" * 4, {"delimiter": "^", "text": "2"}),
    ],
)
def test_data_named_txt_is_still_data(tmp_path, content, options):
    assert texts(write(tmp_path, "a.txt", content), **options) == ["the cat sat"] * 4


@pytest.mark.parametrize("options", [{}, {"delimiter": ";"}, {"header": True}])
def test_flags_in_a_mixed_folder(tmp_path, options):
    write(tmp_path, "a.txt", "un café\nau lait\n", "cp1252")
    write(tmp_path, "b.csv", "title;body\nthe first;très bon\n", "cp1252")
    write(tmp_path, "c.conll", "New B-LOC\nYork I-LOC\n")
    for name, content in (("d.txt", ""), ("e.csv", "\n"), ("f.jsonl.gz", gzip.compress(b""))):
        write(tmp_path, name, content)
    found = passages(tmp_path, text="body", encoding="cp1252", **options)
    assert [text for _, text in found] == ["un café", "au lait", "très bon", "New York"]
    assert found[0][0] == found[1][0]


def test_the_text_format_makes_each_line_a_document(tmp_path):
    assert passages(write(tmp_path, "a.txt", "one\ntwo\n"), input_format="text") == [(0, "one"), (1, "two")]
