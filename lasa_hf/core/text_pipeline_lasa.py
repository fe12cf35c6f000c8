"""The pipelines that take the stock ones' place for LaSA models."""

import copy
from typing import Any

import numpy as np
import torch
from transformers.pipelines import PIPELINE_REGISTRY
from transformers.pipelines.text_classification import TextClassificationPipeline
from transformers.pipelines.token_classification import TokenClassificationPipeline

from .configuration_lasa import LaSAConfig
from .encoders_lasa import LONGEST_ROW, position_limit, position_padding_index
from .publishing_lasa import KeepsTermsPrivate
from .whole_text_lasa import Inputs, encode_and_mark, takes_windows, windowed_logits

_WINDOWS_A_BATCH = 32


class _InPlaceOfStock(KeepsTermsPrivate):
    _for_other_models: type

    def __new__(cls, model: Any = None, *args: Any, **kwargs: Any) -> Any:
        # Copying and unpickling give no model.
        if model is None or isinstance(model.config, LaSAConfig):
            return super().__new__(cls)
        return cls._for_other_models(*args, model=model, **kwargs)


class LaSATokenClassificationPipeline(_InPlaceOfStock, TokenClassificationPipeline):
    """The stock one, but for `push_to_hub`."""

    _for_other_models = TokenClassificationPipeline


class LaSATextClassificationPipeline(_InPlaceOfStock, TextClassificationPipeline):
    """Reads a long text in windows, if the model was saved for that. Else it cuts it, and adds `truncated`.

    Tokenizer arguments that ask for something else, such as `max_length`, work as in the stock pipeline.
    """

    _for_other_models = TextClassificationPipeline

    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        encoder = getattr(self.model, self.model.base_model_prefix).encoder
        limit = position_limit(encoder.config, position_padding_index(encoder)) or LONGEST_ROW
        self.tokenizer: Any
        if self.tokenizer is not None and self.tokenizer.model_max_length > limit:
            self.tokenizer = copy.copy(self.tokenizer)
            self.tokenizer.model_max_length = limit

    def preprocess(self, inputs: Any, **options: Any) -> dict[str, Any]:
        given = (inputs if isinstance(inputs, dict) else {"text": inputs}) | options
        texts = [given.pop("text", None), *([] if (pair := given.pop("text_pair", None)) is None else [pair])]
        padding, truncation = given.pop("padding", False), given.pop("truncation", True)
        # All rows of a batch need the same keys.
        if given or truncation not in (True, "longest_first") or not all(isinstance(text, str) for text in texts):
            return {**super().preprocess(inputs, **options), "long_text": "", "truncated": torch.tensor([False])}
        rows, (is_long,) = encode_and_mark(self.tokenizer, [[text] for text in texts])
        in_windows = is_long and takes_windows(self.tokenizer, texts)
        return {
            **self.tokenizer.pad(rows, padding=padding, return_tensors="pt"),
            "long_text": texts[0] if in_windows else "",
            "truncated": torch.tensor([is_long and not in_windows]),
        }

    def _forward(self, model_inputs: dict[str, Any]) -> dict[str, Any]:
        given, truncated = model_inputs.pop("long_text"), model_inputs.pop("truncated")
        logits = super()._forward(model_inputs)["logits"].float().cpu()
        long = {row: text for row, text in enumerate([given] if isinstance(given, str) else given) if text}
        merged = windowed_logits(self.tokenizer, list(long.values()), self._run, self.model.config.problem_type)
        for row, whole in zip(long, merged, strict=True):
            logits[row] = torch.from_numpy(whole)
        return {"logits": logits, "truncated": truncated}

    def _run(self, rows: list[Inputs]) -> list[np.ndarray]:
        batches = (rows[start : start + _WINDOWS_A_BATCH] for start in range(0, len(rows), _WINDOWS_A_BATCH))
        padded = (self.tokenizer.pad(batch, return_tensors="pt").to(self.device) for batch in batches)
        return [logits for batch in padded for logits in self.model(**batch)["logits"].float().cpu().numpy()]

    def postprocess(self, model_outputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        result = super().postprocess(model_outputs, *args, **kwargs)
        if model_outputs["truncated"]:
            for each in result if isinstance(result, list) else [result]:
                each["truncated"] = True
        return result


def register_pipelines() -> None:
    """Have `pipeline` choose these classes. A config's `custom_pipelines` would demand `trust_remote_code`."""
    for name, own in (("text", LaSATextClassificationPipeline), ("token", LaSATokenClassificationPipeline)):
        task = PIPELINE_REGISTRY.supported_tasks[f"{name}-classification"]
        if isinstance(task["impl"], type) and task["impl"] is not own:
            own._for_other_models = task["impl"]
        task["impl"] = own
