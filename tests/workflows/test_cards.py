"""What a trained model says of where it came from."""

import json
import shutil

import datasets
import pytest
from huggingface_hub import ModelCard

from lasa_hf.data import load_data
from lasa_hf.workflows import train
from tests.released.files import FIXTURES
from tests.workflows import samples

BRIEF = {"max_steps": 1, "bf16": False}


def hub_data_set(name, config):
    splits = {
        split: datasets.Dataset.from_list(
            samples.rows("classes", 20, seed), info=datasets.DatasetInfo(config_name=config or "plain_text")
        )
        for seed, split in enumerate(("train", "dev", "test"))
    }
    return datasets.DatasetDict(splits)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ("org/reviews", "org/reviews", "plain_text", "dev")),
        ({"config": "de", "validation": "test"}, ("org/reviews", "org/reviews", "de", "test")),
        ({"validation_share": 0.5}, ("org/reviews", "org/reviews, a held-out sample", "plain_text", "train")),
        ({"validation": "org/other"}, ("org/other", "org/other", "plain_text", "dev")),
        ({"validation": samples.rows("classes", 4, seed=5)}, ("custom", "the data set", None, None)),
    ],
)
def test_the_card_names_the_rows_that_were_scored(steady_base, tmp_path, monkeypatch, options, expected):
    monkeypatch.setattr(datasets, "load_dataset", hub_data_set)
    train(load_data("org/reviews", **options), steady_base(), tmp_path, **BRIEF)
    card = ModelCard.load(tmp_path / "README.md")
    result = card.data.eval_results[0]
    assert (result.dataset_type, result.dataset_name, result.dataset_config, result.dataset_split) == expected
    assert card.data.datasets == ["org/reviews"]
    assert f"| `org/reviews`, config `{options.get('config', 'plain_text')}`, split `train`, " in card.text


def test_a_model_trained_on_from_another_names_its_encoder(trained, tmp_path):
    first, report = trained("classes")
    assert (report["settings"]["model"], report["settings"]["encoder"]) == ("base", "plain")
    assert train(load_data(samples.rows("classes")), first, tmp_path, **BRIEF)["settings"]["encoder"] == "plain"
    assert "| Encoder | `plain` |" in (tmp_path / "README.md").read_text()


@pytest.mark.parametrize(
    ("recorded", "named", "base_model"),
    [("org/bert", "org/bert", "org/bert"), ("/home/me/bert", "bert", None), ("", "an unnamed bert encoder", None)],
)
def test_a_released_checkpoint_names_its_encoder_too(tmp_path, recorded, named, base_model):
    file = shutil.copytree(FIXTURES / "format-1/bert", tmp_path / "old") / "config.json"
    config = json.loads(file.read_text())
    config["text_config"]["_name_or_path"] = recorded
    file.write_text(json.dumps(config))
    report = train(load_data(samples.rows("classes")), file.parent, tmp_path / "out", keep_labels=False, **BRIEF)
    assert report["settings"]["encoder"] == named
    assert ModelCard.load(tmp_path / "out/README.md").data.base_model == base_model
