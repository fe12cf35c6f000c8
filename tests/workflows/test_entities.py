"""The entities task, from rows with offsets to predictions, scores and the page of mistakes."""

import csv
import json
import random
import re
from pathlib import Path

import pytest
from transformers import AutoConfig, AutoModel, pipeline

from lasa_hf import LaSAError
from lasa_hf.data import load_data
from lasa_hf.tasks import Entities
from lasa_hf.tasks.mistakes import find_mistakes
from lasa_hf.workflows import compare, evaluate, export, predict, train
from tests import tiny
from tests.workflows import samples

BRIEF = {"max_steps": 2, "bf16": False}


def claims(row):
    return [(entity["start"], entity["end"], entity["label"]) for entity in row["entities"]]


def document(rows, gap=" "):
    text, entities = "", []
    for row in rows:
        entities += [each | {key: each[key] + len(text) for key in ("start", "end")} for each in row["entities"]]
        text += row["text"] + gap
    return {"text": text, "entities": entities}


def test_nested_entities_are_learnt_and_predicted_with_scores(trained):
    folder, report = trained("entities")
    assert (report["task"], report["settings"]["recipe"]) == ("entities", "entities")
    assert AutoConfig.from_pretrained(folder).entity_overlap == "nested"
    rows = samples.rows("entities", 10, seed=1)
    for row, result in zip(rows, predict(folder, [row["text"] for row in rows]), strict=True):
        assert sorted(claims(result)) == sorted(claims(row))
        assert all(each["text"] == row["text"][each["start"] : each["end"]] for each in result["entities"])
        assert all(0.2 < each["score"] <= 1 for each in result["entities"])


@pytest.mark.parametrize("gap", ["\r\n\r\n", " 😀 \n\n"])
def test_a_document_is_read_whole_by_predict_and_the_pipeline(trained, gap):
    folder, _ = trained("entities")
    whole = document(samples.rows("entities", 40, seed=2), gap)
    (result,) = predict(folder, [whole["text"]])
    assert len(set(claims(result))) == len(claims(result))
    assert len(set(claims(result)) ^ set(claims(whole))) <= 0.05 * len(whole["entities"])
    piped = pipeline("entity-recognition", folder)(whole["text"])
    assert piped == [each | {"score": pytest.approx(each["score"], rel=1e-3)} for each in result["entities"]]


def test_an_entity_far_into_a_document_is_learnt(steady_base, tmp_path):
    generator = random.Random(0)

    def late():
        filler = " ".join(generator.choices(samples.FILLERS, k=generator.randrange(60, 90)))
        return document([{"text": filler, "entities": []}, *samples.rows("entities", 2, generator.random())])

    data = load_data([late() for _ in range(20)], validation=[late() for _ in range(5)])
    settings = {"max_steps": 150, "learning_rate": 0.01, "bf16": False, "max_length": 40}
    report = train(data, steady_base(), tmp_path, **settings)
    assert report["metrics"]["entity_f1"] > 0.9
    assert (report["training"]["truncated_rows"], report["training"]["split_entities"]) == (0, 0)


def test_entities_inside_a_word_are_kept_where_pieces_allow_and_else_counted(steady_base, tmp_path):
    entities = [{"start": start, "end": end, "label": f"X{end}"} for start, end in ((0, 2), (4, 6))]
    rows = [{"text": "xyz york", "entities": entities}] * 2
    with pytest.warns(UserWarning, match="2 entities begin or end inside a token"):
        report = train(load_data(rows, validation=rows, offsets="characters"), steady_base(), tmp_path, **BRIEF)
    assert report["training"]["split_entities"] == 2
    assert AutoConfig.from_pretrained(tmp_path).whole_words is False


def test_the_head_grows_to_hold_long_entities(steady_base, tmp_path):
    entities = [{"start": 0, "end": 4, "label": "X"}, {"start": 5, "end": 154, "label": "Y"}]
    rows = [{"text": "good " + "city " * 30, "entities": entities}] * 2
    report = train(load_data(rows, validation=rows), steady_base(), tmp_path, **BRIEF)
    assert (AutoConfig.from_pretrained(tmp_path).max_entity_length, report["training"]["long_entities"]) == (30, 0)


def test_tags_and_offsets_score_either_kind_of_model(trained):
    tagged = samples.rows("tagging", 10, seed=1)
    as_offsets = load_data(tagged, task="entities", validation=tagged).train.rename_column("label", "entities")
    by_tags, by_offsets = (evaluate(trained("tagging")[0], rows) for rows in (tagged, as_offsets))
    assert by_offsets["classes"] == by_tags["classes"]
    assert by_offsets["metrics"]["entity_f1"] == pytest.approx(by_tags["metrics"]["entity_f1"])
    assert evaluate(trained("entities")[0], tagged)["classes"]["PER"]["f1"] > 0.9
    unmarked = [{"text": row["text"], "entities": []} for row in as_offsets]
    spurious = evaluate(trained("tagging")[0], unmarked, label="entities")["mistakes"]["spurious"]
    assert spurious == sum(len(row["entities"]) for row in predict(trained("tagging")[0], as_offsets["text"][:])) > 0


def test_the_released_recipe_is_there_by_name(steady_base, tmp_path):
    auto, standard = (
        train(samples.rows("tagging"), steady_base(), tmp_path / recipe, recipe=recipe, **BRIEF)["settings"]
        for recipe in ("auto", "standard")
    )
    assert [(each["batch_size"], each["learning_rate"]) for each in (auto, standard)] == [(8, 3e-4), (16, 1e-4)]
    with pytest.raises(LaSAError, match="`recipe` has to be"):
        train(samples.rows("tagging"), steady_base(), tmp_path / "other", recipe="best")


def test_lora_and_the_export_give_the_same_entities(steady_base, tmp_path):
    settings = {"max_steps": 100, "learning_rate": 0.01, "bf16": False, "max_length": 40, "lora_rank": 4}
    data = load_data(samples.rows("entities"))
    assert train(data, steady_base(), tmp_path / "out", **settings)["metrics"]["entity_f1"] > 0.8
    export(tmp_path / "out/adapter", tmp_path / "onnx")
    texts = [document(samples.rows("entities", count, seed=3))["text"] for count in (1, 20)]
    merged, *others = (list(map(claims, predict(tmp_path / name, texts))) for name in ("out", "out/adapter", "onnx"))
    assert all(merged)
    assert others == [merged, merged]


@pytest.mark.parametrize("options", [{}, {"lora_rank": 2}, {"freeze_encoder": True}])
def test_a_comparison_sets_the_span_head_against_a_stock_tagger(steady_base, tmp_path, options):
    encoder, settings = Path(steady_base()).with_name("plain"), BRIEF | options | {"eval_strategy": "epoch"}
    report = compare(
        samples.rows("entities", 20), encoder, tmp_path, seeds=1, dictionary=tiny.dictionary(), **settings
    )
    assert [arm["name"] for arm in report["arms"]] == ["plain", "lasa"]
    assert report["metric"] == "entity_f1"
    assert all((arm["trained_parameters"] < 2000) == bool(options) for arm in report["arms"][:1])


def test_scores_by_type_and_kinds_of_mistakes():
    true = [("A", 0, 5), ("B", 1, 3), ("A", 10, 15), ("A", 20, 25), ("B", 30, 35)]
    predicted = [("A", 0, 5), ("B", 10, 15), ("A", 20, 23), ("B", 40, 45), ("B", 30, 35)]
    assert [(each.kind, each.extent) for each in find_mistakes(set(true), set(predicted))] == [
        ("missed", (1, 3)),
        ("wrong_type", (10, 15)),
        ("wrong_boundary", (20, 25)),
        ("spurious", (40, 45)),
    ]
    rows = ([[dict(zip(("label", "start", "end"), each, strict=True)) for each in row]] for row in (true, predicted))
    scores = Entities(labels=("A", "B")).score(*rows)
    assert scores["metrics"] == pytest.approx({"entity_f1": 0.4, "entity_precision": 0.4, "entity_recall": 0.4})
    assert scores["classes"]["A"] == pytest.approx({"precision": 1 / 2, "recall": 1 / 3, "f1": 0.4, "support": 3})
    assert {"label": "A", "predicted": "B", "count": 1} in scores["confusions"]


@pytest.mark.parametrize("task", ["entities", "tagging"])
def test_the_page_of_mistakes(lasa, trained, task):
    text = "she moved to new york as well Bob was in <b>"
    labelled = [(0, 3, "<i>"), (13, 16, "LOC"), (30, 33, "LOC")]
    entities = [dict(zip(("start", "end", "label"), each, strict=True)) for each in labelled]
    rows = [{"text": "good", "entities": None}, {"text": "", "entities": []}, {"text": text, "entities": entities}]
    Path("<u>.jsonl").write_text("\n".join(map(json.dumps, rows)))
    mistakes = json.loads(lasa("evaluate", trained(task)[0], "<u>.jsonl", "--report", "a.html").out)["mistakes"]
    assert [mistakes[kind] for kind in ("missed", "wrong_type", "wrong_boundary")] == [1, 1, 1]
    page = Path("a.html").read_text(encoding="utf-8")
    assert re.findall(r">([^<]*)</span> <small><strong><bdi>\[labelled", page) == ["she", "Bob", "new"]
    assert all(f"<{tag}>" not in page and f"&lt;{tag}&gt;" in page for tag in "iu")
    assert "<b>" not in page
    assert set(re.findall(r">(line \d+)<", page)) == {"line 3"}


def test_a_classifier_has_no_row_for_each_entity(lasa, trained):
    data = samples.write_csv("a.csv", samples.rows("classes"))
    assert "--per-entity is for" in lasa("predict", trained("classes")[0], data, "--per-entity", status=1).err


def test_one_csv_row_for_each_entity(lasa, trained):
    texts = ["", "she moved to Bob as well in new york or"]
    data = samples.write_csv("a.csv", [{"id": f"=n{n}", "start": n, "text": text} for n, text in enumerate(texts)])
    lasa("predict", trained("tagging")[0], data, "--per-entity", "--output", "b.csv")
    with open("b.csv", encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["id", "input_start", "row", "label", "score", "text", "start", "end", "sentence", "error"]
    assert [row[:4] + row[5:] for row in rows] == [
        ["'=n1", "1", "2", "PER", "Bob", "13", "16", texts[1], ""],
        ["'=n1", "1", "2", "LOC", "new york", "28", "36", texts[1], ""],
    ]


@pytest.mark.parametrize(
    ("words", "gap", "entity"),
    [(["वह", "दिल्ली", "में।"], " ", ["दिल्ली"]), (["อยู่", "ภูเก็ต", "นะ"], "", ["ภู", "เ", "ก็", "ต"])],
)
def test_a_tagger_cuts_a_text_with_offsets_as_its_tokenizer_will(words, gap, entity):
    text = gap.join(words) + " Ann."
    marked = [(text.index(name), len(name)) for name in (words[1], "Ann")]
    rows = [{"text": text, "entities": [{"start": at, "end": at + size, "label": "X"} for at, size in marked]}] * 2
    row = load_data(rows, validation=rows, task="tagging").train[0]
    assert [word for word, tag in zip(row["text"], row["label"], strict=True) if tag != "O"] == [*entity, "Ann"]


def test_training_on_from_an_entity_model(trained, tmp_path):
    folder, _ = trained("entities")
    rows, still = samples.rows("entities", 20, seed=1), BRIEF | {"learning_rate": 1e-9}
    assert train(rows, folder, tmp_path / "same", lora_rank=2, **still)["metrics"]["entity_f1"] > 0.9
    renamed = [row | {"entities": [each | {"label": each["label"] * 2} for each in row["entities"]]} for row in rows]
    with pytest.raises(LaSAError, match=r"has no 'LOC', 'ORG', 'PER', so .* would no longer find"):
        train(renamed, folder, tmp_path / "other", **still)
    train(renamed, folder, tmp_path / "other", keep_labels=False, **still)
    head = AutoModel.from_pretrained(tmp_path / "other").classifier
    assert max(head.length_logits.abs().max(), head.piece_evidence.bias.abs().max()) < 1e-5
    with pytest.raises(LaSAError, match="trains on only with `task='entities'`"):
        train(load_data(samples.rows("tagging"), task="tagging"), folder, tmp_path / "tagger", **still)


def test_a_csv_without_entities_has_its_header(lasa, trained):
    data = samples.write_csv("a.csv", [{"start": 1, "text": ""}, {"start": 2, "text": "-"}])
    printed = lasa("predict", trained("entities")[0], data, "--text", "text", "--per-entity", "--format", "csv").out
    header = ["input_start", "row", "label", "score", "text", "start", "end", "sentence"]
    assert list(csv.reader(printed.splitlines())) == [header]


@pytest.mark.parametrize(
    ("flags", "task"),
    [
        ([], "entities"),
        (["--task", "tagging"], "tagging"),
        (["--recipe", "standard"], "tagging"),
        (["--segmenter", "none"], "tagging"),
    ],
)
def test_entity_tags_get_the_span_head_unless_a_tagger_is_meant(lasa, trained, steady_base, flags, task):
    Path("a.json").write_text(json.dumps(samples.rows("tagging", 12)))
    assert f"Task: {task}" in lasa("train", "a.json", "--dry-run", "--model", steady_base(), *flags).out
    assert "Task: tagging" in lasa("train", "a.json", "--dry-run", "--model", trained("tagging")[0]).out


def test_a_wide_encoder_trains_its_upper_half_on_few_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("lasa_hf.train.recipes.entities._SMALL_WIDTH", 1)
    tiny.save_encoder("roberta", tmp_path / "encoder", num_hidden_layers=2)
    report = train(samples.rows("tagging", 8), tmp_path / "encoder", tmp_path / "out", estimate=False, **BRIEF)
    assert (report["task"], report["settings"]["batch_size"]) == ("entities", 4)
    before, model = (
        AutoModel.from_pretrained(tmp_path / "encoder").state_dict(),
        AutoModel.from_pretrained(tmp_path / "out"),
    )
    changed = [name for name, weight in model.lasa.encoder.state_dict().items() if not weight.equal(before[name])]
    assert {name[:15] for name in changed} == {"encoder.layer.1"}
    assert (model.config.entity_calibration, model.config.entity_threshold) == (None, 0.3)
