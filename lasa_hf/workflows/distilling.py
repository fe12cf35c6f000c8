"""From a classifier and unlabelled texts to a small, fast model that answers as it does."""

import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from ..common.messages import counted, listed_quoted, logger, warn
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..core.windows_lasa import WINDOW_LENGTH, window_length
from ..data.loading import LabelledData
from ..data.rows import answers_of, column
from ..data.sources import Data, Origin
from ..data.splitting import split_examples
from ..data.writing import to_json
from ..model import load
from ..predict.backends.base import for_each
from ..predict.backends.torch import TorchBackend
from ..predict.devices import Device
from ..predict.inputs import open_inputs
from ..predict.loading import name_settings
from ..tasks.labelling import LabellingTask
from ..teach.soft_labels import sample_texts, soft_labelled
from ..train.arguments import check_arguments
from ..train.calibration import Calibration, fit_scale
from ..train.fit import Run
from ..train.hub import HUB_ARGUMENTS
from ..train.long_texts import CHARACTERS_A_TOKEN
from ..train.model_card import student_card
from ..train.none_of_these import add_none
from ..train.options import Options
from ..train.plan import Plan
from ..train.recipes.student import Student, save_table
from ..train.run_folder import RunFolder
from ..train.start import Start, output_layer
from ..train.tuning import Tuning

LEAST_TEXTS, LEAST_TEXTS_A_LABEL = 200, 10

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 1000
# The accuracy that the texts which the student keeps may cost, by the teacher's own probabilities. That overrates
# the cost, since the teacher's doubts are not the student's.
_FALLBACK_LOSS = 0.01


def distill(
    teacher: StrPath,
    texts: Data,
    output: StrPath,
    *,
    split: str | None = None,
    reading: dict[str, Any] | None = None,
    batch_size: int | None = None,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **arguments: Any,
) -> dict[str, Any]:
    """Train a student without attention to answer as a classifier does, and save it with a model card.

    Args:
        teacher: The folder or Hub name of a classifier: one of `train`, or any of Transformers.
        texts: Whatever `predict` takes. The teacher labels a sample of up to 50,000 distinct texts.
        output: A new or empty folder.
        split: For a folder or a data set with several.
        reading: The reading flags, as for `load_data`, such as `{"text": "body"}`.
        batch_size: Rows in a training batch.
        device: Such as `"cpu"` or `"cuda"`. By default the accelerator, if there is one.
        revision: The branch, tag or commit of a teacher on the Hub.
        **arguments: Fields of `TrainingArguments`, such as `num_train_epochs`, `seed` or `push_to_hub`.

    Returns:
        The number of `rows` that trained, the student's `agreement` with the teacher on the `held_out_rows`, its size
        in `bytes`, its `texts_a_second` and the `teacher_texts_a_second`, and the `settings`. `fallback` has the
        confidence `below` which the teacher would answer, the `share` of texts that it then gets, and the `agreement`.

    Example:
        >>> distill("out", "tickets.csv", "student")["agreement"]
    """
    hub_arguments = {name: arguments.pop(name) for name in HUB_ARGUMENTS if name in arguments}
    check_arguments(hub_arguments)
    options = Options(batch_size=batch_size, device=device, show_progress=show_progress, arguments=arguments)
    folder = RunFolder(output)
    folder.check(resume=False)
    reader = TorchBackend.load(teacher, device=device, revision=revision)
    data, seconds = _taught(reader, str(teacher), texts, split, reading or {}, options)
    with TemporaryDirectory(prefix="lasa-") as table:
        save_table(reader, column(data.train, "text"), Path(table))
        options = replace(options, max_length=reader.tokenizer.model_max_length)
        plan = Plan(data, Start(table), options, Student, Tuning(), windows=False, calibrates=True)
        epochs = plan.new_recipe().schedule(len(data.train), 0)["num_train_epochs"]
        run = Run(plan.with_arguments(**{"num_train_epochs": epochs} | arguments), folder.work)
    run.model.config.encoder_name = run.model.config.text_config.model_type
    usual = window_length(reader.tokenizer) or CHARACTERS_A_TOKEN * reader.tokenizer.model_max_length
    run.tokenizer.init_kwargs[WINDOW_LENGTH] = usual
    settings = name_settings(teacher, revision) | {"recipe": Student.name} | run.arguments
    with folder.start(run.args, settings, {}, hub_arguments, resume=False) as (_, upload):
        report = {"task": data.task, "rows": len(data.train), **_calibrate(run.fit(), data.validation)}
        add_none(run)
        run.trainer.save_model(str(folder.staging))
        report["bytes"] = sum(file.stat().st_size for file in folder.staging.iterdir())
        report["texts_a_second"] = _speed(folder.staging, column(data.train, "text"), device)
        report["teacher_texts_a_second"] = round((len(data.train) + len(data.validation)) / seconds)
        report["settings"] = settings
        card = student_card(report, upload or folder.path, teacher)
        folder.publish({"README.md": card, "training.json": to_json(report, indent=2) + "\n"})
    logger.info(f"Saved the student in {output}.")
    if upload:
        upload.send(folder.path)
    return report


def _taught(
    teacher: TorchBackend, name: str, texts: Data, split: str | None, reading: dict[str, Any], options: Options
) -> tuple[LabelledData, float]:
    """The texts with the teacher's labels, some of them held out, and the CPU-seconds that the teacher took."""
    task = replace(teacher.task, texts=teacher.task.texts or ("text",))
    if not isinstance(task, LabellingTask) or len(task.texts) == 2:
        kind = "pairs of texts" if len(task.texts) == 2 else task.name
        raise LaSAError(f"A student without attention labels single texts, and {name} is for {kind}.")
    inputs = open_inputs(task, texts, split, reading)
    source = Path(inputs.table.name).name
    sample = sample_texts(teacher, (item.texts[0] for item in inputs.read() if not item.error), options.seed)
    if len(sample) < (least := max(LEAST_TEXTS, LEAST_TEXTS_A_LABEL * len(task.labels))):
        raise LaSAError(
            f"{source} has {counted(len(sample), 'distinct text')}, too few to learn "
            f"{counted(len(task.labels), 'label')} from. A student takes at least {least:,}, and is better with more."
        )
    logger.info(f"Labelling {counted(len(sample), 'text')} with {name}.")
    began = time.process_time()
    rows = soft_labelled(teacher, sample, options.show_progress)
    seconds = time.process_time() - began
    teacher.warn_of_truncation()
    if len({frozenset(task.classes_in(answer)) for answer in answers_of(rows)}) < 2:
        raise LaSAError(
            f"{name} gives all the texts of {source} the same answer, so they teach nothing of its labels."
        )
    if unused := sorted(set(task.labels) - task.count(answers_of(rows)).keys()):
        warn(f"{name} gives no text of {source} {listed_quoted(unused)}, so the student will hardly do so either.")
    share, origin = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(rows)), Origin(source, None, None, None)
    parts = split_examples(rows, task, share, options.seed)
    return LabelledData(*parts, task, source, (origin, origin), (), options.seed), seconds


def _calibrate(run: Run, rows: Dataset) -> dict[str, Any]:
    """Scale the student's logits to the teacher's probabilities, and choose below which confidence to fall back."""
    task = run.task
    assert isinstance(task, LabellingTask)
    with run.predicting() as student:
        logits = np.stack(list(for_each(lambda texts: task.logits(student, texts), zip(column(rows, "text")))))
    targets = torch.tensor(list(map(task.soft_target, column(rows, "soft_label"))))
    zeros = torch.zeros(len(task.labels))
    scale = fit_scale(torch.from_numpy(logits), targets, zeros if task.has_one_class else None)
    Calibration(scale, zeros).fold_into(output_layer(run.model))

    given, wanted = (
        np.array([[label in task.names_in(answer) for label in task.labels] for answer in answers])
        for answers in (map(task.answer, logits), answers_of(rows))
    )
    agrees = (given == wanted).all(1)
    gains = targets.numpy() if task.has_one_class else 2 * targets.numpy() - 1
    losses = (gains * wanted - gains * given).sum(1)
    confidences = np.array([task.confidence(task.probabilities(scale * row)) for row in logits])
    order = np.argsort(-confidences)
    kept = int((losses[order].cumsum() <= _FALLBACK_LOSS * len(rows)).sum())
    below = run.model.config.fallback_below = float(np.append(1.0, confidences[order])[kept])
    falls_back = confidences < below
    fallback = {"below": below, "share": fmean(falls_back), "agreement": fmean(agrees | falls_back)}
    return {"held_out_rows": len(rows), "agreement": fmean(agrees), "fallback": fallback}


def _speed(folder: Path, texts: list[str], device: Device) -> int:
    """In texts a CPU-second, from strings to rows."""
    model, began = load(folder, device=device), time.process_time()
    return round(len(model.predict(texts)) / max(time.process_time() - began, 1e-3))
