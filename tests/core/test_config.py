import json

import pytest
from transformers import AutoConfig, BartConfig, BertConfig, DistilBertConfig, FNetConfig, GPT2Config, ViTConfig

from lasa_hf import LaSAConfig
from tests import tiny


def test_round_trip(tmp_path):
    config = LaSAConfig(text_config=DistilBertConfig(dim=24), kernel_size=5, num_labels=4, skip_padding=False)
    config.save_pretrained(tmp_path)
    loaded = AutoConfig.from_pretrained(tmp_path)
    assert type(loaded.text_config) is DistilBertConfig
    assert (loaded.hidden_size, loaded.kernel_size, loaded.num_labels, loaded.skip_padding) == (24, 5, 4, False)
    assert loaded.to_dict() == {**config.to_dict(), "_name_or_path": str(tmp_path)}


@pytest.mark.parametrize("change", [{"kernel_size": 5}, {"num_labels": 3}, {"hidden_dropout_prob": 0.3}])
def test_unequal_configs_compare_unequal(change):
    assert LaSAConfig() == LaSAConfig()
    assert LaSAConfig(**change) != LaSAConfig()


def test_encoder_settings_reach_the_encoder(base_folder):
    assigned = AutoConfig.from_pretrained(base_folder())
    assigned.hidden_dropout_prob = 0.3
    loaded = AutoConfig.from_pretrained(base_folder(), hidden_dropout_prob=0.3)
    for config in (assigned, loaded, LaSAConfig(hidden_dropout_prob=0.3)):
        assert config.text_config.hidden_dropout_prob == 0.3
        assert "hidden_dropout_prob" not in config.to_dict()
    assert loaded.hidden_size == tiny.WIDTH


def test_the_given_encoder_config_is_left_alone():
    encoder = BertConfig()
    LaSAConfig(text_config=encoder, hidden_dropout_prob=0.3)
    assert encoder.hidden_dropout_prob == 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kernel_size": 2}, "positive odd number"),
        ({"head_type": "rnn"}, "`head_type` has to be one of"),
        ({"classifier_dropout": 1.0}, "from 0 to below 1"),
        ({"skip_padding": "no"}, "True or False"),
        ({"format_version": 99}, "format version 99.*Upgrade lasa_hf"),
        ({"text_config": GPT2Config()}, "not a bidirectional text encoder"),
        ({"text_config": ViTConfig()}, "not a bidirectional text encoder"),
        ({"text_config": BartConfig()}, "encoder-decoder"),
        ({"text_config": BertConfig(is_decoder=True)}, "set up as a decoder"),
        ({"text_config": FNetConfig()}, "takes no attention mask"),
        ({"text_config": {"model_type": "custom", "auto_map": {"AutoConfig": "x.Y"}}}, "that this Transformers knows"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        LaSAConfig(**settings)


def test_overrides_at_load_are_checked(base_folder):
    with pytest.raises(ValueError, match="positive odd number"):
        AutoConfig.from_pretrained(base_folder(), kernel_size=4)


def test_a_nested_config_cannot_name_code(tmp_path):
    settings = {"model_type": "lasa", "text_config": {"model_type": "bert", "auto_map": {"AutoModel": "x.Y"}}}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    assert not hasattr(AutoConfig.from_pretrained(tmp_path, trust_remote_code=True).text_config, "auto_map")
