"""The folder of `lasa label`."""

from pathlib import Path
from typing import Any

from ...common.input_file import InputFile
from ..project import Project, is_project
from ..table import NoLabelsError, Row, Table
from .base import Format, Request


def answered_rows(project: Project) -> list[Row]:
    """With the columns of a review, so that the audit rows are known wherever these are read."""
    work, rows = project.work(), []
    answers = work.of()
    for number, key, text in project.read("SELECT id, key, text FROM texts WHERE id IN (SELECT text FROM answers)"):
        if number in answers:
            label = work.named(answers[number])
            if work.task.has_offsets:  # Their texts show what the offsets count.
                label = [span | {"text": text[span["start"] : span["end"]]} for span in label]
            cells = {"text": text, "label": label, "reason": work.answers[number].source, "lasa_id": key}
            rows.append(Row(f"text {number}", cells))
    return rows


class Projects(Format):
    name = "project"

    def claims(self, file: InputFile, request: Request) -> bool:
        return False

    def claims_folder(self, folder: Path, request: Request) -> bool:
        return is_project(folder)

    def read_folder(self, folder: Path, request: Request) -> Table:
        """The answers or, where no labels are needed, all the texts."""
        project, name, form = Project(folder), str(folder), "a labelling project"
        texts = dict(project.read("SELECT id, text FROM texts"))
        if not request.needs_labels:
            return Table(
                name, form, ["text"], lambda: (Row(f"text {at}", {"text": text}) for at, text in texts.items())
            )
        if not (rows := answered_rows(project)):
            raise NoLabelsError(f"{name} has no answers yet. Give some with `lasa label`.")
        task, names = project.work().task, dict[str, list[str]]()
        if not task.has_offsets:  # As class numbers, so that no name is taken for a number or a list.
            names["label"] = sorted(task.count(row.cells["label"] for row in rows))
            numbers = {label: number for number, label in enumerate(names["label"])}
            for cells in (row.cells for row in rows):
                found: list[Any] = [numbers[label] for label in task.names_in(cells["label"])]
                cells["label"] = found[0] if task.has_one_class else found
        hints: dict[str, Any] = {"class_names": names, "task": type(task), "unlabelled": list(texts.values())}
        return Table(name, form, list(rows[0].cells), lambda: iter(rows), **hints)
