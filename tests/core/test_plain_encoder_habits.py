"""What scripts written for a plain encoder do with a LaSA checkpoint: it works, or it is refused."""

import pytest
import torch
import transformers
from transformers import AutoConfig, AutoModelForSequenceClassification

from tests import tiny


def test_the_encoders_settings_can_be_read(base_folder):
    config = AutoConfig.from_pretrained(base_folder(), hidden_dropout_prob=0.3)
    assert (config.hidden_dropout_prob, config.type_vocab_size) == (0.3, 2)
    assert "hidden_dropout_prob" not in config.to_dict()
    with pytest.raises(AttributeError, match=r"in `config\.text_config`"):
        _ = AutoConfig.from_pretrained(base_folder("distilbert")).hidden_dropout_prob


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_the_embeddings_are_where_a_plain_encoder_has_them(base_folder, architecture):
    model = AutoModelForSequenceClassification.from_pretrained(base_folder(architecture))
    model.base_model.embeddings.requires_grad_(False)
    assert not model.get_input_embeddings().weight.requires_grad
    model.base_model.embeddings = other = torch.nn.Identity()
    assert model.base_model.encoder.embeddings is other


@pytest.mark.parametrize("task", ["QuestionAnswering", "MaskedLM", "MultipleChoice"])
def test_other_tasks_are_refused(base_folder, task):
    with pytest.raises(ValueError, match=f"LaSAConfig.* for this kind of AutoModel: AutoModelFor{task}"):
        getattr(transformers, f"AutoModelFor{task}").from_pretrained(base_folder())


def test_the_fill_mask_pipeline_is_refused(base_folder):
    with pytest.raises(ValueError, match="for this kind of AutoModel: AutoModelForMaskedLM"):
        transformers.pipeline("fill-mask", base_folder())
