import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lasa_hf.common import decoding
from lasa_hf.common.decoding import decode

pytestmark = pytest.mark.filterwarnings("error")

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"))
WESTERN = ["é", "très", "€5", "£", "“café” 5€", "½ °C", "¿Qué? ¡Sí!", "Größe", "ÉTÉ", "«\xa0glacé\xa0»", "…"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TEXTS, st.integers(1, 400), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_unicode_is_never_misread(text, repeats, encoding):
    assert decode((text * repeats).encode(encoding), "a") == text * repeats


@pytest.mark.parametrize("word", WESTERN)
def test_short_files(word):
    for text in (word, f"{word}\n", f"{word},a\n", f"text,label\n{word},a\n"):
        assert decode(text.encode(), "a") == text
        with pytest.warns(UserWarning, match="read as Windows-1252"):
            assert decode(text.encode("cp1252"), "a") == text


@pytest.mark.parametrize("shift", range(-4, 4))
def test_a_first_accent_that_comes_late(shift):
    text = "plain\n" * 9 + "x" * (2 * decoding.BLOCK_SIZE - 55 + shift) + " €uro\nthé\n"
    assert decode(text.encode(), "a") == text
    with pytest.warns(UserWarning, match="If '€uro' in line 10"):
        assert decode(text.encode("cp1252"), "a") == text


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_an_encoding_other_than_utf8_is_named(encoding, caplog):
    text = "text,label\n很好很好\n"
    assert decode(text.encode(encoding), "a") == text
    assert caplog.messages == [f"Reading 'a' as {encoding.upper()}."]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("é\r".encode() * 9999 + b"\xff", "line 10000: not valid UTF-8"),
        ("one\r\ntwo\r\n".encode("utf-16") + b"\0\xd8a\0", "line 3: not valid UTF-16"),
        ("one\nはい、そう\n".encode("shift-jis"), "line 2: not valid UTF-8"),
    ],
    ids=["utf-8", "utf-16", "shift-jis"],
)
def test_a_bad_byte_is_placed(data, message):
    with pytest.raises(ValueError, match=f"a, {message}.*`encoding`"):
        decode(data, "a")
