"""What the page does for every task. Each call reads the answers anew, since another tab or process may add some."""

import json
import math
import shlex
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import numpy as np

from ...core.errors_lasa import LaSAError
from ...data.project import NONE, SKIPPED, Project, Work
from ...data.rows import AUDIT, GIVEN, REVIEWED
from ...model import load
from ...predict.devices import Device
from ...quality.reviewing.selection import worth_labelling
from .pile import Pile
from .training import Training

Json = dict[str, Any]

SCREENFUL = 12
_PAGE_ROWS = 50
# One answer in so many is an audit row, until more would narrow the interval little.
_AUDIT_EVERY, _ENOUGH_AUDIT = 5, 400
# These bound the time that an answer takes.
_MOST_SCORED, _MOST_COMPARED, _MOST_LABELLED = 5000, 1500, 1000


class Session(ABC):
    """`flags` go to each `lasa train` that it runs."""

    def __init__(self, project: Project, device: Device = None, flags: Sequence[str] = ()):
        self.project, self.pile, self.device = project, Pile(project, device), device
        self.flags = [*flags, *([f"--device={device}"] if device else [])]
        self.training: Training | None = None
        self._lock = Lock()
        self._load = lru_cache(1)(load)

    @abstractmethod
    def needs(self, work: Work, texts: list[int]) -> np.ndarray:
        """How much the model would gain from a label near each of these texts."""

    @abstractmethod
    def suggestions(self, work: Work, texts: list[int]) -> list[Json]:
        """For each text at least what is `suggested`, in the form of an answer's value."""

    @abstractmethod
    def quality(self) -> Json:
        """The `curve` of scores on the audit rows, those of the `classes`, and the rows that look `wrong`."""

    @contextmanager
    def running(self) -> Iterator[None]:
        (embedding := Thread(target=self.pile.embed_all, daemon=True)).start()
        try:
            yield
        finally:
            self.stop()
            embedding.join()

    def stop(self) -> None:
        self.pile.stopped.set()
        self.cancel()

    def work(self) -> Work:
        work = self.project.work()
        self.pile.refresh()
        return work

    def state(self) -> Json:
        work = self.work()
        counts: Counter[int] = Counter()
        for value in work.of().values():
            counts.update([span["label"] for span in value] if work.task.has_offsets else value or [NONE])
        return {
            "name": self.project.folder.resolve().name,
            "task": work.task.name,
            "labels": [{"id": label, "name": name, "count": counts[label]} for label, name in work.labels.items()],
            "none": counts[NONE],
            "texts": len(self.pile.texts),
            "embedded": len(self.pile.vectors),
            "answered": len(work.of()),
            "audited": len(work.of(AUDIT)),
        }

    def open_texts(self, work: Work, most: int = _MOST_SCORED) -> list[int]:
        """The texts that may be picked or, of many, about the `most`: another sample after each answer."""
        texts = list(self.pile.vectors)
        step = max(1, math.ceil((0.8 * len(texts) - len(work.answers)) / most))
        sample = texts[len(work.answers) % step :: step]
        return sorted(text for text in sample if text not in work.answers and text not in self.pile.audit)

    def rows(self, work: Work, texts: Iterable[int], suggests: bool = True) -> list[Json]:
        """As the page shows them. An audit row never has a suggestion."""
        rows: dict[int, Json] = {text: {"id": text, "text": self.pile.texts[text]} for text in texts}
        for text in rows.keys() & work.answers.keys():
            rows[text] |= work.answers[text]._asdict()
        wanted = [text for text, row in rows.items() if suggests and row.get("source") != AUDIT]
        wanted = self.pile.embedded(wanted, len(wanted))
        for text, found in zip(wanted, self.suggestions(work, wanted) if wanted else (), strict=True):
            rows[text] |= found
        return list(rows.values())

    def next_row(self) -> Json | None:
        work = self.work()
        own, audited = work.of(REVIEWED, AUDIT), len(work.of(AUDIT))
        audit = next((text for text in self.pile.audit if text not in work.answers), None)
        is_due = audited < min((len(own) + 1) // _AUDIT_EVERY, _ENOUGH_AUDIT)
        # After a screenful of answers, the audit catches up with every other row.
        follows_one = bool(work.answers) and next(reversed(work.answers)) in self.pile.audit
        texts = self.open_texts(work)
        if audit and (not texts or (is_due and not follows_one)):
            return self.rows(work, [audit], suggests=False)[0] | {"source": AUDIT}
        return self.rows(work, [self.pick(work, texts)])[0] if texts else None

    def pick(self, work: Work, texts: list[int]) -> int:
        needs = self.needs(work, texts)
        most = np.argsort(-needs, kind="stable")[:_MOST_COMPARED]
        labelled = self.pile.embedded(list(work.of(GIVEN, REVIEWED, SKIPPED))[-_MOST_LABELLED:])
        vectors = self.pile.matrix(texts[row] for row in most)
        return texts[most[worth_labelling(vectors, needs[most], 1, self.pile.matrix(labelled))[0]]]

    def search(self, query: str, by_meaning: bool = False) -> Json:
        """Among the texts without an answer. The audit's would be no random sample once some were sought out."""
        work = self.work()
        hidden = work.answers.keys() | self.pile.audit.keys()
        if by_meaning:
            texts = list(self.pile.vectors.keys() - hidden)
            texts = [texts[row] for row in np.argsort(-self.pile.matrix(texts) @ self.pile.vector_of(query))]
        else:
            texts = self._containing(query, (text for text in self.pile.texts if text not in hidden))
        rows = self.rows(work, texts[: 2 * SCREENFUL], suggests=work.task.has_offsets)
        return {"total": None if by_meaning else len(texts), "rows": rows}

    def answers(self, query: str = "", label: int | None = None, start: int = 0) -> Json:
        """The newest first. The `label` -1 stands for the skipped texts."""
        work = self.work()

        def has_label(value: list[Any]) -> bool:
            return label in (
                None,
                -1,
                *([each["label"] if work.task.has_offsets else each for each in value] or [NONE]),
            )

        values = work.of(SKIPPED) if label == -1 else work.of()
        texts = self._containing(query, (text for text in reversed(values) if has_label(values[text])))
        return {"total": len(texts), "rows": self.rows(work, texts[start : start + _PAGE_ROWS], suggests=False)}

    def _containing(self, query: str, texts: Iterable[int]) -> list[int]:
        words = query.casefold().split()
        return [text for text in texts if all(word in self.pile.texts[text].casefold() for word in words)]

    def train_flags(self) -> list[str]:
        return [str(self.project.folder)]

    def _final_flags(self) -> list[str]:
        """A classifier learns from a project's unlabelled texts unasked."""
        model = self.project.settings.get("model")
        return [*self.train_flags(), *(["--model", model] if model else [])]

    def finish(self) -> None:
        """Train the real model, in a new folder beside the project's."""
        with self._lock:
            if not (self.training and self.training.is_running):
                output = _new_folder(f"{self.project.folder.resolve()}-model")
                flags = [*self._final_flags(), *self.flags]
                self.training = Training(flags, output, lambda _: self._use(output))

    def _use(self, model: Path) -> None:
        self._load.cache_clear()  # A deleted model's name may have come again.
        self.project.set(trained=model.name)

    def cancel(self) -> None:
        if self.training:
            self.training.cancel()

    @property
    def trained(self) -> Path | None:
        """The last model that was trained here, if it is still there."""
        folder = self.project.folder.resolve().parent / self.project.settings.get("trained", self.project.folder.name)
        return folder if (folder / "training.json").is_file() else None

    def progress(self) -> Json:
        run = self.training
        facts: Json = (
            {"running": run.is_running, "share": run.share, "log": run.log, "error": run.error} if run else {}
        )
        facts["command"] = shlex.join(["lasa", "train", *self._final_flags(), "--output", "my-model"])
        if model := self.trained:
            name = str(model.relative_to(Path.cwd()) if model.is_relative_to(Path.cwd()) else model)
            commands = [["lasa", "export", name, f"{name}-export", "--int8"], ["lasa", "serve", f"{name}-export"]]
            report = json.loads((model / "training.json").read_bytes())
            facts["model"] = {"name": name, "report": report, "commands": list(map(shlex.join, commands))}
        return facts

    def predict(self, text: str) -> Json:
        if not (folder := self.trained):
            raise LaSAError("There is no trained model yet.")
        model = self._load(folder, device=self.device)
        return model(text) if model.task == "entities" else model(text, top_k=3)


def _new_folder(name: str) -> Path:
    for number in count(1):
        with suppress(FileExistsError):
            (folder := Path(f"{name}-{number}" if number > 1 else name)).mkdir()
            break
    return folder
