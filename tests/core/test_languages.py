"""From a corpus to spans in other scripts, under real multilingual vocabularies."""

import pytest

from lasa_hf import LaSATokenizer
from lasa_hf.core.segmenters_lasa import span_texts
from lasa_hf.phrases import build_dictionary
from tests.core.test_tokenizer import spans_of

# Two sentences that share a phrase, and the spans of a third.
LANGUAGES = {
    "German": (
        ["Zum Beispiel regnet es.", "Die große Straße, zum Beispiel.", "Eine GROSSE STRASSE"],
        ["Hier", "ist", "zum Beispiel", "unsere", "große Straße", "."],
    ),
    "Chinese": (["北京大学很大。", "他去北京大学。"], ["我", "在", "北京大学", "。"]),
    "Hindi": (["नई दिल्ली बड़ी है।", "वह नई दिल्ली गया।"], ["मैं", "नई दिल्ली", "में", "हूँ", "।"]),
    "Arabic": (["الأمم المتحدة منظمة.", "زار الأمم المتحدة."], ["هل", "تعرف", "الأمم المتحدة", "؟"]),
}


@pytest.fixture(scope="module")
def dictionary():
    return build_dictionary(texts=[text for corpus, _ in LANGUAGES.values() for text in corpus], min_count=2)


def sentence(language):
    *words, full_stop = LANGUAGES[language][1]
    return ("" if language == "Chinese" else " ").join(words) + full_stop


@pytest.mark.parametrize("language", LANGUAGES)
def test_counted_phrases_become_spans(dictionary, language):
    assert span_texts(sentence(language), dictionary) == LANGUAGES[language][1]


@pytest.mark.real_models
@pytest.mark.parametrize("encoder", ["FacebookAI/xlm-roberta-base", "google-bert/bert-base-multilingual-cased"])
def test_pieces_follow_the_spans(dictionary, encoder):
    tokenizer = LaSATokenizer.from_encoder_pretrained(encoder, dictionary)
    expected = {language: spans for language, (_, spans) in LANGUAGES.items()}
    if "xlm" in encoder:
        # Its vocabulary has one piece for 在北京, which goes to the span where it starts.
        expected["Chinese"] = ["我", "在北京", "大学", "。"]
    assert {language: spans_of(tokenizer, sentence(language)) for language in LANGUAGES} == expected
