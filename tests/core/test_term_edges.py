"""Terms and entities in text as people write it: with footnotes, contractions, particles, broken words and lists."""

import numpy as np
import pytest
from transformers import AutoTokenizer

from lasa_hf import LaSATokenizer, TermList
from lasa_hf.core.decoding_lasa import find_candidates
from lasa_hf.core.entity_modeling_lasa import decoding_settings
from lasa_hf.core.ngram_index_lasa import NgramIndex, hash_words
from lasa_hf.core.windows_lasa import item_ends, window_batches
from lasa_hf.tasks import Entities
from lasa_hf.tasks.tagged_words import Tagged, find_entities, running_words, without_fragments
from tests import tiny

CASES = [
    # Footnote marks, but no powers, charges or isotopes.
    ("Vellmouth|Sarn Ridge", "Trains go to Vellmouth¹ and Sarn Ridge² daily.", "Vellmouth|Sarn Ridge"),
    ("COVID-19|US|Sarn Ridge", "COVID-19¹² in the US³⁻⁵, Sarnᵃ Ridge①", "COVID-19|US|Sarnᵃ Ridge"),
    ("m|cm|Ca|H|10|CO|R", "5 m², 2 cm³, Ca²⁺, [³H], 10⁶, CO₂, R²", ""),
    ("m2|Ca2+|CO2|Area51|Area", "m², Ca²⁺, CO₂, Area⁵¹", "m²|Ca²⁺|CO₂|Area⁵¹"),
    # The end of a sentence or a line.
    (".NET|C#", "Sales rose. Net income fell under plan C\n# Jobs\nWe hire for .NET now.", ".NET"),
    (".NET|C#", "sales rose . net income, plan C #1, and C # too", "C #"),
    ("Node.js|node", "Restart the node. JS is slow in Node.js", "node|Node.js"),
    ("St.Louis|E.coli|Warner Bros. Inc", "St. Louis, E. coli, Warner Bros. Inc", "St. Louis|E. coli|Warner Bros. Inc"),
    # Parts of one word.
    ("Don|R|C", "Don't ask Don about R&D or C++; he writes R daily.", "Don|R"),
    ("Can|T|He|S|IT|Brien", "can’t, he'll, it's O'Brien, but IT's", "IT"),
    ("D|AT|F|NET|U.S.|C", "R&amp;D, AT&T, F#, .NET, U.S.A., D.C.", ""),
    ("Don|aspirine|Smith|R&D|C++", "Don's l'aspirine, Smith&Wesson, R&D's C++11", "Don|aspirine|Smith|R&D|C++"),
    ("Python 3|Python|500", "Python 3.11 for 1,500 or 500.25, Python 3.", "Python|Python 3"),
    ("BRCA1|IL6|Ben|Ann", "BRCA1,2 and IL6:3 by Ben&Ann", "BRCA1|IL6|Ben|Ann"),
    ("タイ", "タイヤとネクタイをタイで買った。ﾀｲﾔ タイ・バーツ", "タイ|タイ"),
    # Spellings.
    ("İzlek|Işıkdere", "İZLEK treni bugün izlek garından ışıkdere yönüne kalktı.", "İZLEK|izlek|ışıkdere"),
    ("sinir|ılık", "sınır SİNİR ILIK ilik", "SİNİR|ILIK"),
    ("Plenn's Bakery", "Try Plennʼs Bakery or Plenn`s Bakery.", "Plennʼs Bakery|Plenn`s Bakery"),
    ("Hawaiʻi|Plenn|O`Hare", "Hawai'i, Plennʼs, O'Hare", "Hawai'i|Plenn|O'Hare"),
    ("الرمان|النعناع", "اشتريت الرمّان ثم النعنـــاع أمس", "الرمّان|النعنـــاع"),
    ("مُحَمَّد|أحمد|שלום", "محمد احمد שָׁלוֹם", "محمد|احمد|שָׁלוֹם"),
    ("Αθήνα|πότε|cafe", "ΑΘΗΝΑ ποτέ café", "ΑΘΗΝΑ"),
    # Korean particles.
    ("한들역|누리철도", "누리철도가 한들역에서 출발합니다.", "누리철도|한들역"),
    ("제주도|종로|LG", "제주도에서도 종로는 LG가 종로입니다", "제주도|종로|LG|종로"),
    ("종로|한들역", "종로라면 한들역이지만", "종로|한들역"),
    ("한들|철도|사|이상|SDS", "한들역 누리철도 사과 이 상 삼성SDS", ""),
    # Words that are broken at a line's end.
    ("Vellmouth|Kestrow Rail", "We reached Vell-\nmouth with Kes\xad\ntrow Rail.", "Vell-\nmouth|Kes\xad\ntrow Rail"),
    ("Vellmouth|mouth|trow|Kes", "Vell- \r\n  mouth, Kes\xad\ntrow, Vell-\n\nmouth", "Vell- \r\n  mouth|mouth"),
    ("cisplatin|Winston-Salem", "cisplatin-\ninduced in Winston-\nSalem", "cisplatin|Winston-\nSalem"),
    # A bare number among names, and among numbers.
    ("1|asthma|type 1|747", "In 1 case of asthma (1), type 1, 747", "asthma|type 1|747"),
    ("1|12|N7", "Take the 1 or 12, not 1.5 or 12:30", "1|12"),
]


@pytest.mark.parametrize("padding", ["", " x" * 500], ids=["word by word", "with NumPy"])
@pytest.mark.parametrize(("terms", "text", "expected"), CASES, ids=range(len(CASES)))
def test_what_matches(terms, text, expected, padding):
    matches = TermList(dict.fromkeys(terms.split("|"), "T")).match(text + padding)
    assert "|".join(text[start:end] for start, end, _ in matches) == expected


@pytest.mark.parametrize(
    ("term", "text"), [("izlek", "İzlek"), ("Vellmouth", "Vell-\nmouth"), ("Plenn's", "Plennʼs"), ("رمان", "رمّان")]
)
def test_such_spellings_are_the_term_in_its_own_case(term, text):
    terms = TermList({term: "T"})
    assert text in terms
    assert terms.find(text) == [(0, len(text), ("T",), ("T",))]


def test_a_saved_list_keeps_its_keys(tmp_path):
    terms = TermList(dict.fromkeys(["İzlek", "Plennʼs", "a`b", "한들역", "الرمّان", "Αθήνα"], "T"))
    terms.save(tmp_path / "terms.lasa")
    header, *entries = (tmp_path / "terms.lasa").read_text("utf-8").splitlines()
    assert '"format_version": 1' in header
    keys = ["a ` b", "i\u0307zlek", "plennʼs", "αθήνα", "الرمّان", "한들역"]
    assert [entry.partition(" \t")[0] for entry in entries] == keys
    assert len(TermList.load(tmp_path / "terms.lasa").match("izlek, 한들역에, الرمان")) == 3


def test_a_long_term_is_found_in_a_short_text():
    terms = TermList({"a " * 99 + "b": "T", "a a b": "T"})
    assert [match[:2] for match in terms.find("a " * 200 + "b", nested=True)] == [(202, 401), (396, 401)]


def test_no_run_is_followed_further_than_the_longest_term():
    index = NgramIndex([" ".join(map(str, range(100)))], 1)
    assert len(list(index.find_by_length(np.array(list(hash_words(["0"] * 1000)))))) <= 100


@pytest.mark.parametrize(
    ("text", "end", "expected"),
    [
        ("Vellmouth¹", 9, ["Vellmouth"]),
        ("cm²", 2, []),
        ("🇫🇷 Vellmouth 👍🏽❤️", 17, ["Vellmouth"]),
        ("Aspirin®", 8, ["Aspirin®"]),
        ("I ❤ NY", 6, ["I ❤ NY"]),
        ("👍🏽", 2, ["👍🏽"]),
    ],
)
def test_where_an_entity_ends(text, end, expected):
    found = find_candidates(np.ones((1, 1, 1)), text, [(0, end)], {0: "X"})
    assert [text[each.start : each.end] for each in found] == expected


def test_emoji_stay_in_entities_where_training_has_them():
    assert not decoding_settings([("🔥 deals", [{"start": 0, "end": 7, "label": "X"}])])["whole_words"]


def test_a_tagger_leaves_an_emoji_out():
    words = [Tagged(0, 4, "B-X", 1.0), Tagged(5, 6, "I-X", 1.0)]
    assert [word.tag for word in without_fragments("Sarn 🙂", words)] == ["B-X", "O"]


@pytest.mark.parametrize(
    "marked",
    [
        "Present:\nAnwen Dresk|Tomas Vell|Mira Kest|",
        "Anwen Dresk\r|Tomas Vell",
        "aspirin|ibuprofen|naproxen",
        "Our thanks go to the drivers Anwen Dresk|Tomas Vell|Mira Kest|They all came early today.",
        "Tomas Vell|Mira Kest|They met in Sarn\nRidge on the first day.",
        "A heading|\nSarn Ridge is closed.",
        "Sarn\nRidge",
        "We reached Sarn\nRidge today.",
        "The night train goes on to Sarn\nRidge and then to Vell-\nmouth",
    ],
)
def test_which_line_ends_part_items(marked):
    assert item_ends(marked.replace("|", "\n")) == [at for at, mark in enumerate(marked) if mark == "|"]


@pytest.mark.parametrize(("marks_all_lines", "separates"), [(False, True), (True, False)])
def test_a_model_reads_items_apart_unless_its_entities_run_over_them(base_folder, marks_all_lines, separates):
    text, tokenizer = "New York¹\nthe city\nbad film", AutoTokenizer.from_pretrained(base_folder())
    entity = {"start": 0, "end": len(text) if marks_all_lines else 8, "label": "X"}
    Entities(labels=("X",)).for_training([text], [[entity]]).prepare_tokenizer(tokenizer)
    # Training on, with rows that show nothing of the kind, changes nothing.
    Entities(labels=("X",)).for_training(["New York"], [[entity | {"end": 8}]]).prepare_tokenizer(tokenizer)
    [[window]] = window_batches(tokenizer, [text])
    read = tokenizer.decode(window.inputs["input_ids"], skip_special_tokens=True)
    assert read == ("new york ; the city ; bad film" if separates else "new york the city bad film")
    assert window.answers_for(0, 8)
    assert window.answers_for(0, 18) is not separates


@pytest.mark.parametrize(("end", "read"), [(4, [0, 10]), (6, [0, 5, 10])])
def test_a_model_skips_emoji_unless_its_entities_or_terms_hold_them(encoder_folder, end, read):
    text, terms = "York 🙂    🚂", {"🚂": "X"}
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder_folder(), tiny.dictionary(), terms=terms)
    Entities(labels=("X",)).for_training([text], [[{"start": 0, "end": end, "label": "X"}]]).prepare_tokenizer(
        tokenizer
    )
    [[window]] = window_batches(tokenizer, [text])
    assert [window.offsets[at][0] for at in window.owned] == read


def test_a_taggers_entity_ends_with_its_item():
    pieces = [Tagged(0, 4, "B-X", 1.0), Tagged(4, 5, "I-X", 1.0), Tagged(5, 9, "I-X", 1.0)]
    entities = find_entities("Anna\nMira", running_words("Anna\nMira", pieces, {4}))
    assert [entity["text"] for entity in entities] == ["Anna", "Mira"]
