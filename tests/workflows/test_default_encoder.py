"""A run that names no model gets an encoder for the language of its texts."""

import json
from pathlib import Path

import pytest

from lasa_hf.train import default_encoder
from lasa_hf.train.default_encoder import other_language

ENGLISH = [
    "where is my new card",
    "cancel the transfer i made yesterday",
    "wake me up at 7",
    "play Für Elise by Ludwig van Beethoven",
    "lol dat was so gud",
    "I was charged twice for one order.",
    "how much is the fee",
    "book a table at La Petite Maison",
]
GERMAN = [
    "Wo bleibt meine neue Karte?",
    "Bitte die Überweisung von gestern stornieren",
    "Weck mich morgen um sieben Uhr",
    "Ich habe mein Passwort vergessen",
]


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (ENGLISH, None),
        (ENGLISH * 5 + GERMAN[:1], None),
        (
            ["pemphigus vulgaris", "status epilepticus", "α-methyldopa", "lupus erythematosus", "torsade de pointes"],
            None,
        ),
        (["Jürgen Klinsmann", "Goran Ivanisevic", "Arantxa Sanchez", "Wasim Akram", "Jana Novotna"], None),
        (["ERR_0x41 /var/log", "12345", "SKU-99812", "👍", "", "\ud83d"], None),
        ([], None),
        (GERMAN, "de"),
        (ENGLISH + GERMAN, "de"),
        (["Rechnung", "Kündigung", "Lieferung", "Gutschein", "Anschrift", "Zahlung", "Beschwerde", "Rückgabe"], "de"),
        (["明天会下雨吗", "取消闹钟", "播放 Taylor 的歌曲", "设置一个提醒"], "zh"),
        (["где моя карта", "отмените перевод"], "ru"),
    ],
)
def test_the_language_of_short_texts(texts, language):
    assert other_language(texts) == language


@pytest.mark.filterwarnings("ignore::UserWarning")  # Of how little a random encoder learns.
@pytest.mark.parametrize(
    ("texts", "name", "why"),
    [
        (ENGLISH, "DEFAULT_ENCODER", "the default for English"),
        (GERMAN, "MULTILINGUAL_ENCODER", "the default for languages other than English (detected: de)"),
    ],
)
def test_the_plan_and_the_run_say_which_encoder_and_why(lasa, encoder_folder, monkeypatch, texts, name, why):
    monkeypatch.setattr(default_encoder, name, encoder := encoder_folder())
    rows = [{"text": text, "label": "ab"[n % 2]} for n, text in enumerate(texts)]
    Path("rows.json").write_text(json.dumps(rows))
    command, line = (
        ["train", "rows.json", "--recipe", "standard", "--set", "max_steps=1"],
        f"Encoder: {encoder}, {why}",
    )
    assert line in lasa(*command, "--dry-run").out
    assert line in lasa(*command, "--output", "out").err
    assert "Encoder:" not in lasa(*command, "--dry-run", "--model", encoder).out


@pytest.mark.parametrize(
    ("texts", "flags", "expected"),
    [
        (ENGLISH, [], "FacebookAI/roberta-base, the default for entities in English"),
        (GERMAN, [], "FacebookAI/xlm-roberta-base, the default for languages other than English"),
        (ENGLISH, ["--model", default_encoder.DEFAULT_ENCODER], "all-MiniLM-L6-v2, several times faster and"),
    ],
)
def test_entities_get_a_larger_encoder(lasa, texts, flags, expected):
    rows = [{"text": text, "entities": [{"start": 0, "end": len(text), "label": "X"}]} for text in texts]
    Path("rows.json").write_text(json.dumps(rows))
    assert expected in lasa("train", "rows.json", "--dry-run", *flags).out
