import pytest
import torch
from peft import AutoPeftModelForSequenceClassification, LoraConfig, PeftModel, get_peft_model
from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING
from torch.testing import assert_close
from transformers import AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer

from lasa_hf.workflows import init_checkpoint
from tests import tiny


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
@pytest.mark.parametrize(
    ("auto", "task_type"),
    [(AutoModelForSequenceClassification, "SEQ_CLS"), (AutoModelForTokenClassification, "TOKEN_CLS")],
)
def test_lora_trains_saves_reloads_and_merges(base_folder, tmp_path, architecture, auto, task_type):
    batch = AutoTokenizer.from_pretrained(base_folder(architecture))(tiny.TEXTS, padding=True, return_tensors="pt")
    base = auto.from_pretrained(base_folder(architecture))
    # As if PEFT had been imported only now.
    TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING.pop("lasa", None)
    model = get_peft_model(base, LoraConfig(task_type=task_type))
    trainable = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    projections = 1 if architecture == "modernbert" else 2
    assert sum("lora_B" in name for name in trainable) == projections * base.config.num_hidden_layers
    assert sum("classifier" in name for name in trainable) == (6 if task_type == "SEQ_CLS" else 4)

    model(**batch).logits.sin().mean().backward()
    assert all(parameter.grad.any() for name, parameter in trainable.items() if "lora_A" not in name)
    torch.optim.Adam(trainable.values(), lr=0.05).step()
    expected = model(**batch).logits

    model.save_pretrained(tmp_path)
    loaded = PeftModel.from_pretrained(auto.from_pretrained(base_folder(architecture)), tmp_path)
    assert_close(loaded(**batch).logits, expected)
    loaded.merge_and_unload().save_pretrained(tmp_path / "merged")
    assert_close(auto.from_pretrained(tmp_path / "merged")(**batch).logits, expected, atol=1e-4, rtol=0)


def test_an_adapter_keeps_the_aligned_head(encoder_folder, tmp_path):
    base = str(tmp_path / "base")
    init_checkpoint(encoder_folder(), base, tiny.dictionary(), variant={"head_type": "cnn-aligned"})
    batch = AutoTokenizer.from_pretrained(base)(tiny.TEXTS, tiny.TEXTS[::-1], padding=True, return_tensors="pt")
    model = get_peft_model(AutoModelForSequenceClassification.from_pretrained(base), LoraConfig(task_type="SEQ_CLS"))
    model(**batch).logits.sin().mean().backward()
    torch.optim.Adam(model.parameters(), lr=0.05).step()
    expected = model(**batch).logits

    model.save_pretrained(tmp_path / "adapter")
    loaded = AutoPeftModelForSequenceClassification.from_pretrained(tmp_path / "adapter")
    assert loaded.config.head_type == "cnn-aligned"
    assert_close(loaded(**batch).logits, expected)
    assert_close(loaded.merge_and_unload()(**batch).logits, expected, atol=1e-4, rtol=0)
