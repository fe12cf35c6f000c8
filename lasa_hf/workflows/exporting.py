"""Exporting a trained model to ONNX, checked against torch."""

import hashlib
import math
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import BatchEncoding, PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerFast

from ..common.extras import require
from ..common.messages import logger
from ..common.new_folder import check_new_folder, new_folder
from ..core.checkpoint_lasa import keep_export_code
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..data.options import ReadOptions
from ..data.sources import Data
from ..predict.backends.onnx import Graph
from ..predict.backends.onnx_folder import EXPORT_ID, EXPORT_VERSION, MODEL_FILE, WEIGHTS_FILE, weights_checksum
from ..predict.backends.torch import TorchBackend
from ..predict.export.graph import reads_input, write_graph
from ..predict.loaded import load_backend
from ..predict.loading import load_trained
from ..quality.evaluation import export_loss, read_to_score

TOLERANCE = 1e-4
# A logit beyond this may differ in proportion. An entity head's reach -200, where 32 bits are 1.5e-5 apart.
_LARGE_LOGIT = 10

# A protobuf message holds under 2 GiB, and the graph needs some of that.
_LARGEST_FILE = 1_500_000_000
_LONGEST_CHECK = 512
_CHECKED_TERMS = 8
_SENTENCES = (
    "She moved to New York in the spring, as well as her brother.",
    "It works.",
    "I don't know why the film was so long, but at least the music was good.",
    "The parcel has not arrived yet.",
    "Thank you!",
)


def export(
    model: StrPath,
    output: StrPath,
    *,
    int8: bool = False,
    data: Data | None = None,
    split: str | None = None,
    revision: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Save a model as ONNX, with its config, tokenizer and dictionary. `predict` and `evaluate` read the result.

    Args:
        model: The folder or Hub name of a trained model.
        output: A new or empty folder. It appears only if the export agrees with torch.
        int8: Whether to quantise the weights, after that check.
        data: Labelled data on which to score the model and the export: whatever `load_data` takes.
        split: For a folder or a data set with several. By default the validation split.
        revision: The branch, tag or commit of a model on the Hub.
        **options: The reading flags, as for `load_data`.

    Returns:
        The `shapes` that were checked, the `largest_difference` of the logits from torch's, with `int8` also the
        `int8_largest_difference`, and the model's size in `bytes`. With `data`, `scores` holds the number of `rows`,
        the main `metric`, its value for the `model` and for the `export`, the `loss`, and the `changed_rows`.
    """
    require("onnx", "Exporting to ONNX", "onnx", "onnxruntime", "onnxscript")
    reading = ReadOptions(**options)
    if data is None and (split is not None or options):
        raise LaSAError(f"`{next(iter(options), 'split')}` says how to read `data`, and there is none.")
    check_new_folder(output)
    network, tokenizer, task = load_trained(model, revision)
    # First, so that a mistake in the data fails before the export is made.
    scored = None if data is None else read_to_score(task, data, split, reading)
    batches = list(_check_batches(tokenizer))
    with torch.no_grad():
        expected = [network.eval()(**batch).logits for batch in batches]
    if not all(logits.isfinite().all() for logits in expected):
        raise LaSAError(f"The outputs of {model} are not numbers: its training diverged.")
    # In 32 bits, a price in the thousands has no fourth decimal.
    scale = 1.0 if task.has_classes else max(1.0, *(float(logits.abs().max()) for logits in expected))
    external = sum(weights.nbytes for weights in network.parameters()) > _LARGEST_FILE

    with new_folder(output) as folder, TemporaryDirectory(dir=folder) as scratch:
        graph = Path(scratch if int8 else folder, MODEL_FILE)
        logger.info("Recording the graph.")
        write_graph(network, _traced_batch(tokenizer, batches), graph, external)
        differences, sizes = _differences(graph, network, batches, expected)
        allowed = TOLERANCE * (sizes / _LARGE_LOGIT).clamp(min=scale)
        if not (differences <= allowed).all():
            worst = (differences / allowed).argmax()
            raise LaSAError(
                f"The export's logits differ from torch's by {differences[worst]:.2g}, and {allowed[worst]:.2g} is "
                "allowed. Nothing was saved."
            )
        report: dict[str, Any] = {
            "shapes": [list(batch["input_ids"].shape) for batch in batches],
            "largest_difference": float(differences.max()),
        }
        if int8:
            from ..predict.export.quantising import quantise  # It needs the extra.

            logger.info("Quantising.")
            quantise(graph, folder / MODEL_FILE, external)
            differences, _ = _differences(folder / MODEL_FILE, network, batches, expected)
            report["int8_largest_difference"] = float(differences.max())
            if not math.isfinite(report["int8_largest_difference"]):
                raise LaSAError("In 8 bits this model's outputs are not numbers. Export it without `int8`.")
        report["bytes"] = sum(file.stat().st_size for file in folder.glob(f"{MODEL_FILE}*"))
        facts = {"format_version": EXPORT_VERSION, "int8": int8, "external_weights": external}
        facts |= {"reads_spans": reads_input(graph, "span_ids")} | ({"int8_scales": "piece"} if int8 else {})
        facts |= {"weights_crc32": weights_checksum(folder)} if (folder / WEIGHTS_FILE).exists() else {}
        network.config.onnx_export = facts
        facts[EXPORT_ID] = tokenizer.init_kwargs[EXPORT_ID] = _stamp(folder / MODEL_FILE, network.config)
        network.config.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        keep_export_code(folder)
        if scored:
            report["scores"] = export_loss(TorchBackend(network, tokenizer, task), load_backend(folder), *scored)
    return report


def _stamp(graph: Path, config: PreTrainedConfig) -> str:
    """Give the graph an id, which depends on it and on the config. Protobuf merges what is added to a message."""
    import onnx

    with open(graph, "r+b") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha256(config.to_json_string().encode()))
        entry = onnx.StringStringEntryProto(key=EXPORT_ID, value=digest.hexdigest()[:16])
        file.write(onnx.ModelProto(metadata_props=[entry]).SerializeToString())
    return entry.value


def _check_batches(tokenizer: PreTrainedTokenizerFast) -> Iterator[BatchEncoding]:
    """An empty text, listed terms, a sentence, padding on either side, pairs, and the longest row."""
    longest = min(tokenizer.model_max_length, _LONGEST_CHECK)
    settings = {"padding": True, "truncation": True, "max_length": longest, "return_tensors": "pt"}
    yield tokenizer([""], **settings)
    if terms := list(islice(getattr(tokenizer, "terms", None) or (), _CHECKED_TERMS)):
        yield tokenizer([f"It is {term}, or {term.swapcase()}." for term in terms], **settings)
    yield tokenizer([_SENTENCES[0]], **settings)
    yield tokenizer([*_SENTENCES, ""], padding_side="right", **settings)
    yield tokenizer(list(_SENTENCES[:4]), list(_SENTENCES[1:]), padding_side="left", **settings)
    yield tokenizer([" ".join(islice(cycle(_SENTENCES), longest)), _SENTENCES[1]], **settings)


def _traced_batch(tokenizer: PreTrainedTokenizerFast, checked: list[BatchEncoding]) -> BatchEncoding:
    """A batch whose size and length no checked one has."""
    taken = {3, *(batch["input_ids"].shape[1] for batch in checked)}
    length = next((n for n in range(min(tokenizer.model_max_length, 12), 2, -1) if n not in taken), 3)
    return tokenizer(
        list(_SENTENCES[:3]), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
    )


def _differences(
    graph: Path, network: PreTrainedModel, batches: list[BatchEncoding], expected: list[torch.Tensor]
) -> torch.Tensor:
    """Two rows: how far each logit is from torch's, and its size."""
    exported = Graph(graph, network.config, torch.get_num_threads())
    parts = []
    for batch, logits in zip(batches, expected, strict=True):
        try:
            found = exported({name: batch[name].numpy() for name in exported.input_names})
            difference = (torch.from_numpy(found) - logits).abs()
        except Exception as error:  # onnxruntime's errors share no base class.
            shape = tuple(batch["input_ids"].shape)
            raise LaSAError(f"The export fails on a batch of shape {shape}, so nothing was saved: {error}") from error
        both = torch.stack([difference, logits.abs()])
        parts.append((both[:, batch["attention_mask"].bool()] if logits.ndim == 3 else both).flatten(1))
    return torch.cat(parts, dim=1)
