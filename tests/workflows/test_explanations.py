import json
import math
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from html.parser import HTMLParser
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer

from lasa_hf import explain
from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.workflows import predict, rank_phrases
from tests import tiny
from tests.workflows import samples

HOSTILE = '<script>alert("x")</script> & \x1b[2J \u202egood \udc80 </p>'


@pytest.fixture
def untrained(base_folder):
    def load(architecture="bert", **settings):
        folder = base_folder(architecture)
        model = AutoModelForSequenceClassification.from_pretrained(folder, **{"num_labels": 3, **settings})
        for weights in model.classifier.parameters():
            torch.nn.init.normal_(weights, std=0.2)
        return model, AutoTokenizer.from_pretrained(folder)

    return load


def logits_of(model, tokenizer, *texts, masked_spans=()):
    batch = tokenizer(*texts, return_tensors="pt")
    batch["input_ids"][torch.isin(batch["span_ids"], torch.tensor(masked_spans))] = tokenizer.mask_token_id
    return model(**batch).logits[0].detach().double()


def contributions(explanation):
    return [span.contribution for span in explanation.spans]


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_spans_are_the_tokenizers_at_their_offsets(untrained, architecture):
    model, tokenizer = untrained(architecture)
    texts = "  She moved to New York, 👍🏽 cafe\u0301 ", "The film  was שלום."
    spans = explain(model, tokenizer, *texts).spans
    assert [(span.text, span.in_pair) for span in spans] == [
        (span, in_pair) for in_pair in (False, True) for span in tokenizer.segment(texts[in_pair])
    ]
    assert all(texts[span.in_pair][span.start : span.end] == span.text for span in spans)


@pytest.mark.parametrize(
    ("settings", "score", "evidence"),
    [
        ({}, lambda logits: logits.softmax(0), lambda logits: logits.softmax(0).logit()),
        ({"problem_type": "multi_label_classification"}, torch.sigmoid, torch.clone),
        ({"num_labels": 1}, torch.clone, torch.clone),
    ],
    ids=["classes", "multi-label", "regression"],
)
def test_contributions_lead_from_the_masked_text_to_the_whole_prediction(untrained, settings, score, evidence):
    model, tokenizer = untrained(**settings)
    text = tiny.TEXTS[2]
    whole, masked = logits_of(model, tokenizer, text), logits_of(model, tokenizer, text, masked_spans=range(1, 99))
    assert explain(model, tokenizer, text).label == f"LABEL_{int(whole.argmax())}"
    for label in range(model.config.num_labels):
        explanation = explain(model, tokenizer, text, label=label)
        assert explanation == explain(model, tokenizer, text, label=f"LABEL_{label}")
        assert explanation.score == pytest.approx(float(score(whole)[label]), abs=1e-4)
        assert explanation.baseline == pytest.approx(float(evidence(masked)[label]), abs=1e-4)
        total = explanation.baseline + sum(contributions(explanation))
        assert total == pytest.approx(float(evidence(whole)[label]), abs=1e-4)


def test_two_spans_get_their_shapley_values_through_the_first_token_alone(untrained):
    model, tokenizer = untrained(num_labels=1)
    model.classifier.sequence_output.weight.data[:, : tiny.WIDTH] = 0
    both, second, first, neither = (
        float(logits_of(model, tokenizer, "the film good", masked_spans=spans)) for spans in ([], [1], [2], [1, 2])
    )
    expected = [(first - neither + both - second) / 2, (second - neither + both - first) / 2]
    assert min(map(abs, expected)) > 1e-3
    assert contributions(explain(model, tokenizer, "the film good")) == pytest.approx(expected, abs=1e-5)


def test_a_certain_model_still_has_finite_contributions(untrained):
    model, tokenizer = untrained()
    model.classifier.sequence_output.bias.data[1] = 500
    for label in range(3):
        found = contributions(explain(model, tokenizer, tiny.TEXTS[0], label=label))
        assert all(map(math.isfinite, found))
        assert max(map(abs, found)) > 0.01


def test_explaining_changes_nothing_and_repeats(untrained):
    model, tokenizer = untrained()
    expected = explain(model, tokenizer, tiny.TEXTS[2])
    model.train().classifier.eval()
    tokenizer.model_max_length, random_state = 10**30, torch.get_rng_state()
    assert explain(model, tokenizer, tiny.TEXTS[2]) == expected
    assert (model.lasa.training, model.classifier.training, tokenizer.model_max_length) == (True, False, 10**30)
    assert torch.equal(random_state, torch.get_rng_state())


@pytest.mark.parametrize("training", [False, True])
def test_a_thread_that_ends_changes_nothing_under_another(untrained, training):
    model, tokenizer = untrained()
    expected = explain(model, tokenizer, tiny.TEXTS[2])
    first_began, second_began, main = threading.Event(), threading.Event(), threading.current_thread()

    def overlap(*_):
        if threading.current_thread() is main:
            second_began.set()
            wait([first])
        elif not first_began.is_set():
            first_began.set()
            # Only a model in training mode may keep the second waiting.
            assert second_began.wait(0.5 if training else 60) or training

    model.train(training).register_forward_pre_hook(overlap)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(explain, model, tokenizer, tiny.TEXTS[2])
        assert first_began.wait(60)
        assert explain(model, tokenizer, tiny.TEXTS[2]) == first.result() == expected
    assert model.training == training


def test_a_peft_model_is_explained_with_its_adapter(untrained):
    model, tokenizer = untrained()
    plain = contributions(explain(model, tokenizer, tiny.TEXTS[0], label=0))
    model = get_peft_model(model, LoraConfig(task_type="SEQ_CLS", init_lora_weights=False))
    adapted = contributions(explain(model, tokenizer, tiny.TEXTS[0], label=0))
    merged = contributions(explain(model.merge_and_unload(), tokenizer, tiny.TEXTS[0], label=0))
    assert adapted == pytest.approx(merged, abs=1e-4)
    assert adapted != pytest.approx(plain, abs=1e-2)


@pytest.mark.parametrize("side", ["right", "left"])
def test_long_texts_are_explained_as_far_as_the_model_reads(untrained, side):
    model, tokenizer = untrained()
    tokenizer.model_max_length, tokenizer.truncation_side = 11, side
    texts = "she was in or " + "bad " * 5000 + "as good city to", "to city good as " + "bad " * 5000 + "or in was she"
    explanation = explain(model, tokenizer, *texts)
    read = [text.split()[:4] if side == "right" else text.split()[-4:] for text in texts]
    assert [span.text for span in explanation.spans] == read[0] + read[1]
    assert explanation.truncated
    assert "longer than the model reads" in explanation.to_html()
    assert not explain(model, tokenizer, "bad " * 9).truncated


def test_more_than_512_pieces_are_refused_before_any_work(untrained, tmp_path, monkeypatch):
    model, tokenizer = untrained("deberta-v2")
    tokenizer.model_max_length = 1000
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    monkeypatch.setattr(TorchBackend, "run", None)
    with pytest.raises(ValueError, match="has 513 pieces, and explanations take up to 512"):
        explain(model, tokenizer, " bad" * 511)
    with pytest.raises(ValueError, match="2: The text has 513 pieces"):
        rank_phrases(tmp_path, ["good", " bad" * 511])


@pytest.mark.parametrize("text", ["", " \n"])
def test_a_blank_text_gets_no_label(untrained, text):
    with pytest.raises(ValueError, match="no text to explain"):
        explain(*untrained(), text)


def test_mistakes_are_named(untrained, base_folder, encoder_folder):
    model, tokenizer = untrained()
    tagger = AutoModelForTokenClassification.from_pretrained(base_folder())
    for arguments, message in [
        ((tagger, tokenizer, "a"), "tags words"),
        ((model.lasa, tokenizer, "a"), "not a LaSAModel"),
        (("out", tokenizer, "a"), "not a str"),
        ((model, AutoTokenizer.from_pretrained(encoder_folder()), "a"), "its LaSATokenizer"),
    ]:
        with pytest.raises(ValueError, match=message):
            explain(*arguments)
    with pytest.raises(TypeError, match="one str, not list"):
        explain(model, tokenizer, ["a", "b"])
    for label in ("spam", 3, -1):
        with pytest.raises(ValueError, match=f"no label {label!r}. It has 'LABEL_0'"):
            explain(model, tokenizer, "a", label=label)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += "" if self.lasttag == "sub" else data

    def handle_endtag(self, tag):
        self.lasttag = ""


def test_users_text_stays_text_in_the_page(untrained):
    model, tokenizer = untrained(id2label={0: "<img src=x>", 1: "b", 2: "c"})
    explanation = explain(model, tokenizer, HOSTILE, label=0)
    page = Page(explanation.to_html().encode().decode())
    assert not page.tags & {"script", "img", "link"}
    assert r'<script>alert("x")</script> & \x1b[2J \u202egood \udc80 </p>' in page.text
    assert "<img src=x>" in page.text
    figures = re.findall(r">([^<]+)</sub>", explanation.to_html())
    assert list(map(float, figures)) == pytest.approx([span.contribution for span in explanation.spans], rel=0.06)
    assert "Model: <b>" in Page(explanation.to_html("<b>")).text
    assert explanation._repr_html_() in explanation.to_html()
    assert not Page(explanation._repr_html_()).tags & {"style", "html", "body"}


def test_the_command_prints_json_when_piped_and_finds_the_deciding_word(lasa, trained):
    folder, _ = trained("classes")
    text = "she moved to the city or was good in the film"
    result = json.loads(lasa("explain", folder, text).out)
    (predicted,) = predict(folder, [text])
    assert (result["label"], result["score"]) == ("liked", pytest.approx(predicted["score"]))
    assert max(result["spans"], key=lambda span: span["contribution"])["text"] == "good"
    other = json.loads(lasa("explain", folder, "--label", "disliked", text).out)
    assert [-span["contribution"] for span in other["spans"]] == pytest.approx(
        [span["contribution"] for span in result["spans"]]
    )


def test_a_terminal_gets_colours_and_none_of_the_texts_escapes(lasa, trained, monkeypatch):
    folder, _ = trained("classes")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = lasa("explain", folder, HOSTILE).out
    plain, colours = re.subn(r"\x1b\[[\d;]+m", "", coloured)
    assert colours
    assert r'<script>alert("x")</script> & \x1b[2J \u202egood \udc80 </p>' in plain
    monkeypatch.setenv("NO_COLOR", "1")
    uncoloured = lasa("explain", folder, "the film was good").out
    assert "\x1b" not in uncoloured
    assert re.search(r"\[the film [+-][\d.e-]+\] \[was .*\] \[good \+", uncoloured)


def test_output_files_take_their_format_from_their_name(lasa, trained):
    folder, _ = trained("classes")
    for name, start in (("a.html", "<!doctype html>"), ("a.json", '{"text": "good"'), ("a.txt", "liked: probability")):
        assert lasa("explain", folder, "good", "--output", name).out == ""
        assert Path(name).read_text().startswith(start)
    assert "Add --data" in lasa("explain", folder, "a.txt", status=1).err
    assert "takes one text, not a pair" in lasa("explain", folder, "good", "bad", status=1).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "--output", "a.png"], "pass --format"),
        (["the", "film", "was"], "each in quotes"),
        (["a", "--sample", "3"], "goes with --data"),
        (["--data", "a.json", "--output", "a.json"], "part of the input"),
        (["--data", "a.csv", "--top", "0"], "at least 1"),
        (["--data", "a.csv"], "a.csv does not exist"),
    ],
)
def test_the_command_names_mistakes(lasa, trained, arguments, message):
    assert message in lasa("explain", trained("classes")[0], *arguments, status=1).err


def test_a_whole_file_shows_the_word_that_the_labels_came_from(lasa, trained):
    folder, _ = trained("classes")
    data = samples.write_csv("new.csv", samples.rows("classes", 30, seed=1))
    ranking = json.loads(lasa("explain", folder, "--data", data, "--top", 3).out)
    assert ranking["rows"] == 30
    assert all(len(phrases) <= 3 for phrases in ranking["toward"].values())
    liked, disliked = ranking["toward"]["liked"], ranking["toward"]["disliked"]
    assert (liked[0]["phrase"], liked[0]["rows"]) == ("good", 15)
    assert "good" not in [row["phrase"] for row in disliked]

    arguments = ("explain", folder, "--data", data, "--sample", 7, "--label", "liked", "--format")
    for printed in (lasa(*arguments, "text").out, Page(lasa(*arguments, "html").out).text):
        assert "in 7 rows" in printed
        assert "Toward liked" in printed
        assert "disliked" not in printed


def test_a_phrases_mean_is_over_the_rows_that_have_it(trained):
    folder, _ = trained("regression")
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder),
    )
    pairs = [("she was", "Good city good"), ("in or", "GOOD york"), ("she was", "bad city")]
    spans = [span for pair in pairs for span in explain(model, tokenizer, *pair).spans]
    toward = rank_phrases(folder, [{"sentence1": first, "sentence2": second} for first, second in pairs]).toward
    best = toward["higher"][0]
    assert (best.phrase, best.rows) == ("Good", 2)
    assert best.contribution == pytest.approx(sum(s.contribution for s in spans if s.text.lower() == "good") / 2)
    assert all(phrase.contribution < 0 for phrase in toward["lower"])
    assert "bad" in [phrase.phrase for phrase in toward["lower"]]
