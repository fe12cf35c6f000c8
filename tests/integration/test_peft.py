import peft
import pytest
import torch
from peft import AutoPeftModelForSequenceClassification, IA3Config, LoraConfig, PeftModel, get_peft_model
from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING
from torch.testing import assert_close
from transformers import AutoModel, AutoModelForSequenceClassification, AutoModelForTokenClassification, AutoTokenizer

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


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_ia3_trains_saves_reloads_and_merges(base_folder, tmp_path, architecture):
    folder, auto = base_folder(architecture), AutoModelForSequenceClassification
    batch = AutoTokenizer.from_pretrained(folder)(tiny.TEXTS, padding=True, return_tensors="pt")
    model = get_peft_model(auto.from_pretrained(folder), IA3Config(task_type="SEQ_CLS")).eval()
    model(**batch).logits.sin().mean().backward()
    scales = [parameter for name, parameter in model.named_parameters() if "ia3_l" in name]
    assert len(scales) >= 2 * model.config.num_hidden_layers
    assert all(scale.grad.any() for scale in scales)
    torch.optim.Adam(model.parameters(), lr=0.05).step()
    expected = model(**batch).logits

    model.save_pretrained(tmp_path)
    loaded = PeftModel.from_pretrained(auto.from_pretrained(folder), tmp_path)
    assert_close(loaded(**batch).logits, expected)
    assert_close(loaded.merge_and_unload()(**batch).logits, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("method", "auto", "task_type", "message"),
    [
        ("PromptTuningConfig", AutoModelForSequenceClassification, "SEQ_CLS", "Prompt tuning .* Use LoRA or IA3"),
        ("PromptEncoderConfig", AutoModelForTokenClassification, "TOKEN_CLS", "P-tuning .* Use LoRA or IA3"),
        ("PrefixTuningConfig", AutoModelForSequenceClassification, "SEQ_CLS", "prefix tuning"),
        ("PrefixTuningConfig", AutoModelForTokenClassification, "TOKEN_CLS", "prefix tuning"),
        ("PrefixTuningConfig", AutoModel, "FEATURE_EXTRACTION", "prefix tuning"),
    ],
)
def test_virtual_tokens_are_refused(base_folder, method, auto, task_type, message):
    batch = AutoTokenizer.from_pretrained(base_folder())(tiny.TEXTS, padding=True, return_tensors="pt")
    config = getattr(peft, method)(task_type=task_type, num_virtual_tokens=3)
    model = get_peft_model(auto.from_pretrained(base_folder()), config)
    with pytest.raises(ValueError, match=message):
        model(**batch)
