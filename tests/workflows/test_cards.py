"""What a trained model says of where it came from."""

import datasets
import pytest
from huggingface_hub import ModelCard

from lasa_hf.data import load_data
from lasa_hf.workflows import train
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
        ({"validation": samples.rows("classes", 4)}, ("custom", "the data set", None, None)),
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
