"""The model cards of trained and adapted models."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import EvalResult, ModelCardData

from ..core.dictionary_lasa import PhraseDictionary
from ..core.files_lasa import StrPath
from ..data.loading import LabelledData
from ..inference.models import is_hub_name
from ..tables.options import MULTI_LABEL, REGRESSION, TAGGING

_MOST_CLASSES = 100


def _code(value: object) -> str:
    """Users' text as a code span, in which Markdown and HTML stay text, even in a table."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _settings_table(settings: dict[str, Any]) -> str:
    return _table(("Setting", "Value"), ((_code(key), _code(value)) for key, value in settings.items()))


def _snippet(data: LabelledData, location: str, pipeline_task: str) -> str:
    text = '"She moved to New York."'
    if "text_pair" in data.train.column_names:
        text = f'{{"text": {text}, "text_pair": "She lives in America."}}'
    settings = {TAGGING: 'aggregation_strategy="first"', MULTI_LABEL: "truncation=True, top_k=None"}
    return (
        "```python\nimport lasa_hf  # or pass trust_remote_code=True to pipeline\n"
        "from transformers import pipeline\n\n"
        f'model = pipeline("{pipeline_task}", model={location!r})\n'
        f"print(model({text}, {settings.get(data.task, 'truncation=True')}))\n```"
    )


def _metadata(data: LabelledData, report: dict[str, Any], name: str, base: str | None, task: str) -> ModelCardData:
    results = [
        EvalResult(task, data._hub_name or "custom", data._name, metric, round(value, 4), dataset_split="validation")
        for metric, value in report["metrics"].items()
        if value is not None
    ]
    return ModelCardData(
        library_name="transformers",
        pipeline_tag=task,
        tags=["lasa"],
        base_model=base,
        datasets=[data._hub_name] if data._hub_name else None,
        model_name=name,
        eval_results=results,
    )


def _limits(data: LabelledData, report: dict[str, Any]) -> list[str]:
    length, training = report["settings"]["max_length"], report["training"]
    limits = [
        f"The scores come from one run and {report['rows']:,} held-out rows. Text of another kind may score lower, "
        "and the model repeats any bias in its labels.",
        f"`pipeline` reads {length} pieces unless it is given a `stride`. `lasa predict` tags longer texts whole."
        if data.task == TAGGING
        else f"Texts are cut after {length} pieces. Training rows that were cut: {training['truncated_rows']:,}.",
        "Spans are frequent chunks of words, not linguistic phrases. This model was not compared with its plain "
        "encoder, so the scores do not show that spans help.",
        "The licences of the encoder, the dictionary and the data apply.",
    ]
    if training["repeated_rows"]:
        limits.append(
            f"{training['repeated_rows']:,} held-out texts also occur in training, which inflates the scores."
        )
    if training["added_phrases"]:
        limits.append(f"The dictionary holds {training['added_phrases']:,} phrases copied from the training texts.")
    return limits


def model_card(
    data: LabelledData, report: dict[str, Any], dictionary: PhraseDictionary, location: str, base_on_hub: bool
) -> str:
    """The card for the model at `location`, from the report that `train` returns. It quotes no row of the data."""
    task = "token-classification" if data.task == TAGGING else "text-classification"
    name, settings, training = Path(location).absolute().name, report["settings"], report["training"]
    metadata = _metadata(data, report, name, settings["model"] if base_on_hub else None, task)
    labels = ", ".join(map(_code, data.labels[:_MOST_CLASSES])) + (", …" if len(data.labels) > _MOST_CLASSES else "")
    facts = [
        ("Task", f"{data.task}{', on pairs of texts' if 'text_pair' in data.train.column_names else ''}"),
        ("Predicts" if data.task == REGRESSION else "Labels", labels),
        ("Encoder", _code(settings["model"])),
        ("Data", f"{_code(data._name)}, {training['rows']:,} training rows"),
        ("Held out", f"{report['rows']:,} rows: {_code(data._held_out)}"),
        ("Dictionary", f"{len(dictionary):,} phrases, covering {training['coverage']:.0%} of the training words"),
        ("Dictionary's source", _code(dictionary.source or "not stated")),
        ("Dictionary's licence", _code(dictionary.license or "not stated")),
        ("Transformers", transformers.__version__),
    ]
    scores = (
        (metric, "undefined" if value is None else f"{value:.4f}") for metric, value in report["metrics"].items()
    )
    classes = [
        (_code(label), *(f"{row[key]:.3f}" for key in ("precision", "recall", "f1")), f"{row['support']:,}")
        for label, row in list(report["classes"].items())[:_MOST_CLASSES]
    ]
    sections = [
        f"---\n{metadata.to_yaml()}\n---",
        f"# {_code(name)}",
        "An encoder with a LaSA span head, which reads the text's phrases as units. Trained with `lasa train`.",
        _table(("Fact", "Value"), facts),
        "## Use",
        _snippet(data, location, task),
        "## Scores",
        _table(("Metric", "Value"), scores),
        _table(("Label", "Precision", "Recall", "F1", "Support"), classes) if classes else "",
        "## Settings",
        _settings_table(settings),
        "## Limits",
        "\n".join(f"- {limit}" for limit in _limits(data, report)),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def adapted_encoder_card(report: dict[str, Any], location: str, base: StrPath) -> str:
    """The card for the encoder at `location`, from the report that `pretrain` returns."""
    settings, corpus = report["settings"], report["corpus"]
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag="fill-mask",
        base_model=settings["model"] if is_hub_name(base) else None,
    )
    losses = ((when.title(), *(f"{loss:.3f}" for loss in report[when].values())) for when in ("before", "after"))
    sections = [
        f"---\n{metadata.to_yaml()}\n---",
        f"# {_code(Path(location).absolute().name)}",
        f"{_code(settings['model'])}, adapted to {_code(corpus['name'])} ({corpus['pieces']:,} pieces) with "
        "`lasa pretrain`: span masking and the span boundary objective (SBO). It is a plain Transformers checkpoint.",
        f"## Losses on {corpus['held_out_segments']:,} held-out segments",
        _table(("Training", "Masked LM", "SBO"), losses),
        "## Settings",
        _settings_table(settings),
        "## Limits",
        "- The SBO head starts untrained and is not kept. Lower losses do not imply a better score on a task.\n"
        "- The model can repeat text of its corpus. The licences of the encoder and the corpus apply.",
    ]
    return "\n\n".join(sections) + "\n"
