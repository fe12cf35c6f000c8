"""Hugging Face's client, and the requests that Label Studio 1.23.2 sent for a project of three tasks."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import InferenceClient, constants
from huggingface_hub.errors import HfHubHTTPError

import lasa_runtime
from lasa_hf.tasks import Entities
from tests.workflows.servers import EXPORT, call, serving

pytestmark = pytest.mark.one_version

TEXT = "she moved to new york city as well Bob"
SENT = json.loads(Path(__file__).with_name("label_studio_requests.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def labeller():
    model = lasa_runtime.load(EXPORT)
    model._backend.task = replace(model._backend.task, labels=("negative", "positive"))
    return model


@pytest.fixture(scope="module")
def finder(trained):
    return lasa_runtime.load(trained("entities")[0])


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)

    def make(port, path="", token="secret", **settings):
        return InferenceClient(f"http://127.0.0.1:{port}{path}", token=token, **settings)

    return make


def test_text_classification(client, labeller):
    expected = labeller(TEXT, top_k=2)["top_k"]
    with serving(labeller, token="secret") as port:
        assert [dict(each) for each in client(port).text_classification(TEXT)] == expected
        assert len(client(port).text_classification(TEXT, top_k=1, function_to_apply="softmax")) == 1
        assert client(port, provider="hf-inference").health_check()
        assert client(port, provider="hf-inference").get_endpoint_info()["models"][0]["labels"] == [
            "negative",
            "positive",
        ]
        for ask, message in [
            (lambda: client(port, token="wrong").text_classification(TEXT), "needs its token"),
            (lambda: client(port, token="wrong", provider="hf-inference").get_endpoint_info(), "needs its token"),
            (lambda: client(port).text_classification(TEXT, function_to_apply="none"), "is 'softmax'"),
            (lambda: client(port).text_classification(" "), "has no text"),
            (lambda: client(port).token_classification(TEXT, stride=3), "The fields are top_k"),
            (lambda: client(port, "/pipeline/token-classification").token_classification(TEXT), "Send this to"),
        ]:
            with pytest.raises(HfHubHTTPError, match=message):
                ask()


def test_token_classification(client, finder):
    expected = [(each["label"], each["text"], each["start"], each["end"]) for each in finder(TEXT)["entities"]]
    with serving(finder) as port:
        found = client(port).token_classification(TEXT)
        assert [(each.entity_group, each.word, each.start, each.end) for each in found] == expected
        found = client(port).token_classification(TEXT, aggregation_strategy="simple", ignore_labels=["LOC", "ORG"])
        assert [each.word for each in found] == ["Bob"]
        assert [len(row) for row in call(port, {"inputs": [TEXT, ""]}, "/")[1]] == [len(expected), 0]


def test_with_two_models_the_address_or_a_parameter_chooses(client, labeller, finder):
    with serving(labeller, finder, root_path="/a") as port:
        assert client(port, "/a").text_classification(TEXT, top_k=1)[0].label == labeller(TEXT)["label"]
        assert "Bob" in [
            each.word for each in client(port, "/pipeline/token-classification").token_classification(TEXT)
        ]
        with pytest.raises(HfHubHTTPError, match="/pipeline/text-classification or /pipeline/token-classification"):
            client(port).text_classification(TEXT)


def test_a_regression_of_pairs(trained):
    model, pair = lasa_runtime.load(trained("regression")[0]), {"text": "she", "text_pair": "good"}
    with serving(model) as port:
        assert call(port, {"inputs": pair}, "/") == (
            200,
            [[{"label": "price", "score": model("she", "good")["score"]}]],
        )


def test_a_folders_revision_follows_its_content(tmp_path):
    def facts(folder):
        with serving(lasa_runtime.load(folder)) as port:
            return call(port, None, "/info")[1]["models"][0]

    copy = shutil.copytree(EXPORT, tmp_path / "copy", copy_function=shutil.copyfile)
    assert facts(copy) == (original := facts(EXPORT)) | {"name": "copy"}
    (copy / "config.json").write_text((copy / "config.json").read_text() + "\n")
    assert facts(copy)["revision"] != original["revision"]


def test_label_studios_requests(labeller, finder, monkeypatch):
    def results(_, model, texts):
        names = {"Vellmouth": "PLACE", "Anwen Dresk": "PERSON", "Kestrow Rail": "ORG", "spring": "NOT_OFFERED"}
        places = ([(text.find(name), name) for name in names if name in text] for text in texts[0])
        return [
            {
                "entities": [
                    {"label": names[name], "score": 0.4, "text": name, "start": at, "end": at + len(name)}
                    for at, name in found
                ]
            }
            for found in places
        ]

    monkeypatch.setattr(Entities, "results", results)
    monkeypatch.setattr(finder._backend, "task", replace(finder._backend.task, labels=("PLACE", "PERSON", "ORG")))
    with serving(labeller, finder) as port:
        assert call(port, None, "/label-studio/health") == (200, {"status": "UP"})
        version = call(port, SENT["setup"], "/label-studio/setup")[1]["model_version"]
        first, second, blank = call(port, SENT["predict"], "/label-studio/predict")[1]["results"]
    label = labeller(SENT["predict"]["tasks"][0]["data"]["body"])["label"]
    # Label Studio's editor marks exactly these words at these offsets, after emoji and a CRLF.
    assert [(each["from_name"], each["to_name"], each["type"], each["value"]) for each in first["result"]] == [
        ("mood", "note", "choices", {"choices": [label]}),
        ("names", "note", "labels", {"start": 35, "end": 44, "text": "Vellmouth", "labels": ["place"]}),
        ("names", "note", "labels", {"start": 56, "end": 67, "text": "Anwen Dresk", "labels": ["PERSON"]}),
        ("firms", "note", "labels", {"start": 83, "end": 95, "text": "Kestrow Rail", "labels": ["ORG"]}),
    ]
    assert (first["score"], second["score"]) == (0.4, pytest.approx(labeller("It broke.")["score"]))
    assert blank == {"result": [], "score": None, "model_version": version}
    assert version.startswith("export-1@")


def project(control, value="$text"):
    return f'<View><Text name="t" value="{value}"/>{control}</View>'


def test_label_studio_controls(trained):
    choices = '<Choice value="good"/><Choice value="city"/>'
    model, text = lasa_runtime.load(trained("multi-label")[0]), "she good was the city film as well"
    labels = model(text)["label"]
    assert len(labels) == 2
    with serving(model) as port:
        for control, expected in [
            (f'<Choices name="c" toName="t" choice="multiple">{choices}</Choices>', {"choices": labels}),
            (f'<Choices name="c" toName="t">{choices}</Choices>', {"choices": labels[:1]}),
            (
                f'<Taxonomy name="c" toName="t"><Choice value="all">{choices}</Choice></Taxonomy>',
                {"taxonomy": [["all", label] for label in labels]},
            ),
        ]:
            body = {"label_config": project(control, "$a.b"), "tasks": [{"data": {"a": {"b": text}}}, {"data": 3}]}
            found, missing = call(port, body, "/label-studio/predict")[1]["results"]
            assert ([each["value"] for each in found["result"]], missing["result"]) == ([expected], [])


def test_label_studios_mistakes(labeller):
    with serving(labeller) as port:
        for config in ("<View>", '<!DOCTYPE a [<!ENTITY b "c">]><View>&b;</View>', "\ud83d"):
            assert "not plain XML" in call(port, {"schema": config}, "/label-studio/setup")[1]["detail"]
        other = project('<Choices name="c" toName="t"><Choice value="other"/></Choices>')
        with pytest.warns(UserWarning, match="with any of 'negative', 'positive'"):
            assert call(port, {"schema": other}, "/label-studio/setup")[0] == 422
        for tasks in ([{}] * 9, [{"data": {"body": "a" * 6000}}] * 2):
            with pytest.warns(UserWarning, match="one task at a time"):
                assert call(port, SENT["predict"] | {"tasks": tasks}, "/label-studio/predict") == (
                    200,
                    {"results": [{}]},
                )
