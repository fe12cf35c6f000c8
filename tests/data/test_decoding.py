import pytest

from lasa_hf import PhraseDictionary, TermList
from lasa_hf.common import decoding
from lasa_hf.phrases import build_dictionary
from tests.data.helpers import examples, read, write

pytestmark = pytest.mark.filterwarnings("error")

RUSSIAN = [("Очень хороший товар, всем советую", "хорошо"), ("Доставка опоздала на неделю", "плохо")]
POLISH = [("Bardzo miła obsługa, świetne jedzenie", "dobrze"), ("Zupa była zimna i za słona", "źle")]
JAPANESE = [("とても良い商品でした。また買います", "良い"), ("配達が一週間も遅れました", "悪い")]
FRENCH = [("Un accueil très chaleureux, merci", "réussi"), ("Le “café” à 5€ était brûlé", "raté")]
CHINESE = [("这个商品非常好，我很喜欢", "好评"), ("快递晚了一个星期才送到", "差评")]
LEGACY = {
    "cp1251": RUSSIAN,
    "cp1250": POLISH,
    "shift-jis": JAPANESE,
    "euc-jp": JAPANESE,
    "gbk": CHINESE,
    "cp1252": FRENCH,
    "mac-roman": FRENCH,
}


def sheet(rows):
    return "".join(f"{text};{label}\r\n" for text, label in [("text", "label"), *rows])


@pytest.mark.parametrize("encoding", LEGACY)
def test_a_spreadsheet_in_its_own_code_page(tmp_path, encoding):
    rows = LEGACY[encoding]
    path = write(tmp_path, "a.csv", sheet(rows), encoding)
    with pytest.warns(UserWarning, match=r"not UTF-8, so it is read as .* in line 2 looks wrong.*`encoding`"):
        assert examples(path) == rows
    assert examples(path, encoding=encoding) == rows


@pytest.mark.parametrize("encoding", ["cp1251", "cp1250", "shift-jis"])
def test_terms_corpora_and_dictionaries_are_decoded_alike(tmp_path, encoding):
    rows = LEGACY[encoding]
    with pytest.warns(UserWarning, match="is not UTF-8"):
        assert TermList.load(write(tmp_path, "a.csv", sheet(rows), encoding)) == TermList(rows)
    text = f"{rows[1][0]}\n" * 3
    legacy, clean = write(tmp_path, "a.txt", text, encoding), write(tmp_path, "b.txt", text)
    for make in (PhraseDictionary.load, lambda path: build_dictionary(path, min_count=1)):
        with pytest.warns(UserWarning, match="is not UTF-8"):
            found = make(legacy)
        assert sorted(found) == sorted(make(clean)) != []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_unicode_is_read_without_a_word(tmp_path, encoding):
    for rows in (RUSSIAN + JAPANESE, [("€5", "a"), ("b", "b")], [("plain", "a"), ("b", "b")]):
        assert examples(write(tmp_path, "a.csv", sheet(rows), encoding)) == rows


def test_a_first_accent_that_comes_late(tmp_path):
    rows = [("plain " * 400_000 + "words", "a"), ("thé vert", "b")]
    assert examples(write(tmp_path, "a.csv", sheet(rows))) == rows
    with pytest.warns(UserWarning, match="Windows-1252. If 'thé' in line 3"):
        assert examples(write(tmp_path, "a.csv", sheet(rows), "cp1252")) == rows


def test_past_what_is_detected_a_byte_fits_or_is_placed(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_DETECTED_BYTES", 20)
    rows = [("plain words", "a"), ("thé vert", "b")]
    assert examples(write(tmp_path, "a.csv", sheet(rows))) == rows
    with pytest.raises(ValueError, match=r"line 3: not valid UTF-8.*`encoding`"):
        read(write(tmp_path, "a.csv", sheet(rows), "cp1252"))


@pytest.mark.parametrize("rows", [FRENCH, RUSSIAN, JAPANESE, [("thé", "a"), ("b", "b")]])
def test_a_stray_byte_in_utf8_is_placed(tmp_path, rows):
    with pytest.raises(ValueError, match="line 4: not valid UTF-8"):
        read(write(tmp_path, "a.csv", sheet(rows).encode() + b"caf\xe9;x\n"))


def test_terminal_colours_are_text(tmp_path):
    rows = [("\x1b[31mFAILED\x1b[0m to start", "a"), ("\x1b[32mOK\x1b[0m", "b")]
    assert examples(write(tmp_path, "a.csv", sheet(rows))) == rows


@pytest.mark.parametrize("word", ["naïve", "£5", "Ångström", "Ménière's", "don\u2019t", "m²"])
def test_one_western_word_is_read_as_that(tmp_path, word):
    rows = [(word, "1"), ("ok", "0")]
    with pytest.warns(UserWarning, match="Windows-1252"):
        assert examples(write(tmp_path, "a.csv", sheet(rows), "cp1252")) == rows


def test_a_bad_byte_in_utf16_is_placed(tmp_path):
    with pytest.raises(ValueError, match="line 4: not valid UTF-16"):
        read(write(tmp_path, "a.csv", sheet(FRENCH).encode("utf-16") + b"\0\xd8a\0"), encoding="utf-16")
