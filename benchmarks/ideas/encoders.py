"""Arms that change how the encoder trains, under the stock head or LaSA's."""

from dataclasses import dataclass

from peft import LoraConfig, inject_adapter_in_model
from torch import nn
from transformers import PreTrainedModel

from lasa_hf import LaSATokenizer
from lasa_hf.comparing.arms import Arm
from lasa_hf.tables.options import Schema


@dataclass(frozen=True)
class WithoutDropout(Arm):
    """The head keeps its dropout, and the encoder has none."""

    def load(self, schema: Schema, scale: tuple[float, float]) -> tuple[PreTrainedModel, LaSATokenizer]:
        model, tokenizer = super().load(schema, scale)
        for module in model.base_model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        return model, tokenizer


@dataclass(frozen=True)
class WithLora(Arm):
    """The adapter of `lasa train --lora`, in a BERT. The head trains whole, and the stock one's pooler with it."""

    def load(self, schema: Schema, scale: tuple[float, float]) -> tuple[PreTrainedModel, LaSATokenizer]:
        model, tokenizer = super().load(schema, scale)
        adapter = LoraConfig(r=8, lora_alpha=16, lora_dropout=0.1, target_modules=["query", "value"])
        inject_adapter_in_model(adapter, model)
        model.classifier.requires_grad_()
        if self.plain:
            model.base_model.pooler.requires_grad_()
        return model, tokenizer
