"""The model cards of trained and adapted models."""

import re
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import EvalResult, ModelCard, ModelCardData

from .. import templates
from ..core.checkpoint_lasa import is_hub_name
from ..core.configuration_lasa import MEAN_HEAD, LaSAConfig
from ..core.files_lasa import StrPath
from ..core.tokenization_lasa import LaSATokenizer
from ..tasks import Task
from .hub import Upload
from .plan import Plan


def _code(value: object) -> str:
    """Users' text as a code span, in which Markdown and HTML stay text."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _cell(value: object) -> str:
    return _code(value).replace("|", r"\|")


def _name(location: Upload | Path) -> str:
    return (Path(location.repo) if isinstance(location, Upload) else location.absolute()).name


def _pipeline_source(location: Upload | Path) -> str:
    """The arguments that name the model. A folder goes without its parents, since the card gets published."""
    if not isinstance(location, Upload):
        return f"model={_name(location)!r}"
    return f"model={location.repo!r}" + (f", revision={location.revision!r}" if location.revision else "")


def _render(template: str, metadata: ModelCardData, location: Upload | Path, **values: Any) -> str:
    values |= {"name": _name(location), "code": _code, "cell": _cell, "count": "{:,}".format}
    path = Path(templates.__file__).with_name(f"{template}.md.jinja")
    return str(ModelCard.from_template(metadata, str(path), **values)).rstrip() + "\n"


def model_card(
    plan: Plan,
    report: dict[str, Any],
    tokenizer: LaSATokenizer,
    location: Upload | Path,
    base: StrPath,
    config: LaSAConfig,
) -> str:
    """The card for the model at `location`, from the report that `train` returns. It quotes no row of the data."""
    data, task = plan.data, plan.data.kind
    origin, scored = data.origins
    sample = "a cross-validated estimate" if report.get("estimate") else "a held-out sample"
    name = f"{scored.name}, {sample}" if data.is_sampled else scored.name
    part = {"dataset_config": scored.config, "dataset_split": scored.split}
    results = [
        EvalResult(task.hub_tag, scored.hub_name or "custom", name, metric, round(value, 4), **part)
        for metric, value in report["metrics"].items()
        if value is not None
    ]
    encoder = report["settings"]["encoder"]
    # Of a folder's name only the last part is recorded, so one with a slash is the Hub's.
    base_model = report["settings"]["model"] if is_hub_name(base) else encoder if "/" in encoder else None
    metadata = ModelCardData(
        library_name="transformers",
        pipeline_tag=task.hub_tag,
        tags=["lasa"],
        base_model=base_model,
        datasets=[origin.hub_name] if origin.hub_name else None,
        model_name=_name(location),
        eval_results=results or None,
    )
    facts = {
        "data": data,
        "origin": origin,
        "task": task,
        "tokenizer": tokenizer,
        "mean_alone": config.head_type == MEAN_HEAD,
        "estimate": report.get("estimate"),
        "records_rows": plan.seen is not None,
        "version": transformers.__version__,
    }
    return _render("model_card", metadata, location, source=_pipeline_source(location), **report | facts)


def adapted_encoder_card(report: dict[str, Any], location: Upload | Path, base: StrPath) -> str:
    """The card for the encoder at `location`, from the report that `pretrain` returns."""
    base_model = report["settings"]["model"] if is_hub_name(base) else None
    metadata = ModelCardData(library_name="transformers", pipeline_tag="fill-mask", base_model=base_model)
    return _render("encoder_card", metadata, location, **report)


def student_card(
    report: dict[str, Any], location: Upload | Path, teacher: StrPath, task: Task, tokenizer: LaSATokenizer
) -> str:
    """The card for the student at `location`, from the report that `distill` returns."""
    base_model = report["settings"]["model"] if is_hub_name(teacher) else None
    metadata = ModelCardData(
        library_name="transformers", pipeline_tag=task.hub_tag, tags=["lasa"], base_model=base_model
    )
    facts = {"source": _pipeline_source(location), "pipeline": task.pipeline, "has_terms": tokenizer.terms is not None}
    return _render("student_card", metadata, location, **report | facts)
