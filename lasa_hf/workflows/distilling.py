"""From a trained model and unlabelled texts to a small, fast one that answers as it does."""

import math
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from ..common.messages import counted, listed, listed_quoted, logger, warn
from ..core.errors_lasa import LaSAError
from ..core.files_lasa import StrPath
from ..core.term_ids_lasa import PUBLISHED
from ..core.windows_lasa import WINDOW_LENGTH, window_length
from ..data.loading import LabelledData
from ..data.options import ReadOptions
from ..data.parts import several
from ..data.rows import answers_of, column, make_rows
from ..data.sources import Data, Origin
from ..data.splitting import split_examples
from ..data.writing import to_json
from ..model import load
from ..predict.backends.base import for_each
from ..predict.backends.torch import TorchBackend
from ..predict.devices import Device
from ..predict.inputs import open_inputs
from ..predict.loading import name_settings
from ..quality.estimating import calibrate_and_estimate
from ..tasks import Entities
from ..tasks.labelling import LabellingTask
from ..teach.encoder_student import marked, plan_student, sort_texts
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
# The teacher takes as few texts as keep the loss of accuracy this low, by its own probabilities. That overrates the
# loss, since it too is often wrong where the two differ. The limit keeps the pair five times as fast as the teacher.
_FALLBACK_LOSS, _MOST_FALLBACK_SHARE = 0.003, 0.15


def distill(
    teacher: StrPath,
    texts: Data,
    output: StrPath,
    *,
    student: StrPath | None = None,
    split: str | None = None,
    reading: dict[str, Any] | None = None,
    batch_size: int | None = None,
    device: Device = None,
    revision: str | None = None,
    show_progress: bool = False,
    **arguments: Any,
) -> dict[str, Any]:
    """Train a small student to answer as its teacher does, and save it with a model card.

    Args:
        teacher: The folder or Hub name of a classifier: one of `train`, or any of Transformers. With a
            `student`, it may be an entity model too.
        texts: Whatever `predict` takes, or a list of files. The teacher labels up to 50,000 distinct texts.
        output: A new or empty folder.
        student: A smaller encoder to fine-tune. It keeps the teacher's term list, and rows of `texts` that have
            labels keep those. By default the student is a table of vectors, without attention.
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
        For entities there is no `fallback`, and the agreement is an F1 score.

    Example:
        >>> distill("out", "tickets.csv", "student")["agreement"]
    """
    hub_arguments = {name: arguments.pop(name) for name in HUB_ARGUMENTS if name in arguments}
    check_arguments(hub_arguments)
    options = Options(batch_size=batch_size, device=device, show_progress=show_progress, arguments=arguments)
    folder = RunFolder(output)
    folder.check(resume=False)
    reader = TorchBackend.load(teacher, device=device, revision=revision)
    data, seconds = _taught(reader, str(teacher), texts, split, reading or {}, options, student)
    settings = name_settings(teacher, revision)
    if student is None:
        run = _table_run(reader, data, options, folder.work)
    else:
        run = Run(plan_student(reader, data, student, options), folder.work)
        settings["encoder"] = run.model.config.encoder_name
    settings |= {"recipe": run.recipe.name} | run.arguments
    if run.tokenizer.terms is not None and hub_arguments.get("hub_private_repo") is False:
        warn(PUBLISHED)
    with folder.start(run.args, settings, {}, hub_arguments, resume=False) as (_, upload):
        calibrate = _calibrate_entities if data.kind.has_offsets else _calibrate
        report = {"task": data.task, "rows": len(data.train), **calibrate(run.fit(), data.validation)}
        add_none(run, are_distinct=student is None)
        run.trainer.save_model(str(folder.staging))
        report["bytes"] = sum(file.stat().st_size for file in folder.staging.iterdir())
        report["texts_a_second"] = _speed(
            folder.staging, column(data.validation if student else data.train, "text"), device
        )
        report["teacher_texts_a_second"] = round((run.plan.taught_rows + len(data.validation)) / seconds)
        report["settings"] = settings
        card = student_card(report, upload or folder.path, teacher, run.task, run.tokenizer)
        folder.publish({"README.md": card, "training.json": to_json(report, indent=2) + "\n"})
    logger.info(f"Saved the student in {output}.")
    if upload:
        upload.send(folder.path)
    return report


def _table_run(teacher: TorchBackend, data: LabelledData, options: Options, work: Path) -> Run:
    with TemporaryDirectory(prefix="lasa-") as table:
        save_table(teacher, column(data.train, "text"), Path(table))
        options = replace(options, max_length=teacher.tokenizer.model_max_length)
        plan = Plan(data, Start(table), options, Student, Tuning(), windows=False, calibrates=True)
        epochs = plan.new_recipe().schedule(len(data.train), 0)["num_train_epochs"]
        run = Run(plan.with_arguments(**{"num_train_epochs": epochs, **options.arguments}), work)
    run.model.config.encoder_name = run.model.config.text_config.model_type
    usual = window_length(teacher.tokenizer) or CHARACTERS_A_TOKEN * teacher.tokenizer.model_max_length
    run.tokenizer.init_kwargs[WINDOW_LENGTH] = usual
    return run


def _taught(
    teacher: TorchBackend,
    name: str,
    texts: Data,
    split: str | None,
    reading: dict[str, Any],
    options: Options,
    student: StrPath | None,
) -> tuple[LabelledData, float]:
    """The texts with the teacher's labels, some of them held out, and the CPU-seconds that the teacher took."""
    task = replace(teacher.task, texts=teacher.task.texts or ("text",))
    if student and task.marks_entities:
        task = Entities(task.texts, task.label, tuple(sorted(task.entity_types)))
    elif not isinstance(task, LabellingTask) or len(task.texts) == 2:
        kind = "pairs of texts" if len(task.texts) == 2 else task.name
        advice = " Name an encoder as the `student`." * task.marks_entities
        raise LaSAError(f"This student labels single texts, and {name} is for {kind}.{advice}")
    if student:
        Start(student).check()  # Before the teacher's long pass.
        source, labelled, unlabelled = sort_texts(task, texts, split, ReadOptions(**reading))
    else:
        inputs, labelled = [open_inputs(task, each, split, reading) for each in several(texts)], []
        source = listed([Path(each.table.name).name for each in inputs])
        unlabelled = [item.texts[0] for each in inputs for item in each.read() if not item.error]
    least = max(LEAST_TEXTS, LEAST_TEXTS_A_LABEL * len(task.labels))
    if len(sample := sample_texts(teacher, unlabelled, options.seed, least)) < least:
        raise LaSAError(
            f"{source} has {counted(len(sample), 'distinct text')}{' without a label' * bool(labelled)}, too few to "
            f"learn {counted(len(task.labels), 'label')} from. A student takes at least {least:,}, and is better "
            "with more."
        )
    logger.info(f"Labelling {counted(len(sample), 'text')} with {name}.")
    began = time.process_time()
    rows = (marked if task.has_offsets else soft_labelled)(teacher, sample, options.show_progress)
    seconds = time.process_time() - began
    teacher.warn_of_truncation()
    answers = {frozenset(task.classes_in(answer)) for answer in answers_of(rows)}
    if not any(answers) or (len(answers) < 2 and not task.has_offsets):
        raise LaSAError(
            f"{name} gives all the texts of {source} the same answer, so they teach nothing of its labels."
        )
    if unused := sorted(set(task.labels) - task.count(answers_of(rows)).keys()):
        warn(f"{name} gives no text of {source} {listed_quoted(unused)}, so the student will hardly do so either.")
    share, origin = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(rows)), Origin(source, None, None, None)
    train, held_out = split_examples(rows, task, share, options.seed)
    train = make_rows([*labelled, *train]) if labelled else train
    return LabelledData(train, held_out, task, source, (origin, origin), (), options.seed), seconds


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
    kept = max(kept, math.ceil((1 - _MOST_FALLBACK_SHARE) * len(rows)))
    below = run.model.config.fallback_below = float(confidences[order[kept - 1]])
    falls_back = confidences < below
    fallback = {"below": below, "share": fmean(falls_back), "agreement": fmean(agrees | falls_back)}
    return {"held_out_rows": len(rows), "agreement": fmean(agrees), "fallback": fallback}


def _calibrate_entities(run: Run, rows: Dataset) -> dict[str, Any]:
    calibrate_and_estimate(run, run.plan)
    with run.predicting() as student:
        found = list(for_each(lambda texts: run.task.answers(student, texts), zip(column(rows, "text"))))
    return {"held_out_rows": len(rows), "agreement": run.task.score(answers_of(rows), found)["metrics"]["entity_f1"]}


def _speed(folder: Path, texts: list[str], device: Device) -> int:
    """In texts a CPU-second, from strings to rows."""
    model, began = load(folder, device=device), time.process_time()
    return round(len(model.predict(texts)) / max(time.process_time() - began, 1e-3))
