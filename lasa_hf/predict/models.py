"""Loading a model, together with what it says about its task."""

from transformers import PreTrainedModel, PreTrainedTokenizerFast

from ..core.configuration_lasa import LaSAConfig
from ..core.encoders_lasa import LONGEST_ROW, position_limit, position_padding_index
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..tasks import Task, task_of
from .adapters import is_adapter
from .loading import is_export, load_config, load_own_tokenizer, load_weights, load_whole


def load_trained(name: StrPath, revision: str | None = None) -> tuple[PreTrainedModel, PreTrainedTokenizerFast, Task]:
    config = load_config(name, revision=revision)
    if is_export(config):
        raise LaSAError(f"{name} is an ONNX export already. Name the model that it was made from.")
    task = task_of(config)
    if task is None:
        raise LaSAError(f"{name} is not trained for a task. Train it with `lasa train`.")
    tokenizer = load_own_tokenizer(name, config, revision=revision)
    if is_adapter(config):
        model = load_weights(task.auto_class.from_pretrained, name, trust_remote_code=False, revision=revision)
    else:
        model = load_whole(name, task, revision=revision)
    if getattr(config, "pad_token_id", 0) is None:  # A decoder's head finds the end of each row by it.
        model.config.pad_token_id = tokenizer.pad_token_id
    limit_length(tokenizer, model)
    return model, tokenizer, task


def limit_length(tokenizer: PreTrainedTokenizerFast, model: PreTrainedModel) -> None:
    tokenizer.model_max_length = min(tokenizer.model_max_length, length_limit(model) or LONGEST_ROW)


def length_limit(model: PreTrainedModel) -> int | None:
    encoder = model.base_model.encoder if isinstance(model.config, LaSAConfig) else model.base_model
    return position_limit(encoder.config, position_padding_index(encoder))
