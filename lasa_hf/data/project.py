"""What `lasa label` stores: one SQLite file in the project's folder.

Nothing in it is overwritten. A change adds rows under a step, the last row about a thing counts, and undoing marks
the step. So two tabs or processes cannot destroy each other's work, and a request that is sent twice counts once.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ..common.messages import quoted
from ..core.checkpoint_lasa import check_format_version
from ..core.errors_lasa import LaSAError, UnavailableError
from ..core.files_lasa import StrPath
from ..core.term_list_lasa import MAX_TYPE_CHARACTERS, make_entry, make_link
from ..core.term_search_lasa import term_key
from ..tasks import TASKS, Task
from .labels.cells import label_name, loose_name
from .rows import AUDIT, GIVEN, REVIEWED

FORMAT_VERSION = 1
PROJECT_FILE = "lasa-project.sqlite"
NONE, NONE_NAME = 0, "none of these"
SKIPPED = "skipped"

_SCHEMA = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE texts (id INTEGER PRIMARY KEY, key TEXT UNIQUE NOT NULL, text TEXT NOT NULL);
CREATE TABLE vectors (text INTEGER PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE steps (step TEXT PRIMARY KEY, undone INTEGER NOT NULL DEFAULT 0);
CREATE TABLE labels (step TEXT NOT NULL, id INTEGER NOT NULL, name TEXT NOT NULL, becomes INTEGER);
CREATE TABLE answers (step TEXT NOT NULL, text INTEGER NOT NULL, value TEXT NOT NULL, source TEXT NOT NULL);
CREATE INDEX answers_by_text ON answers (text);
CREATE TABLE terms (step TEXT NOT NULL, term TEXT NOT NULL, label INTEGER NOT NULL, id TEXT NOT NULL, use TEXT);
CREATE TABLE scores (answers INTEGER PRIMARY KEY, report TEXT NOT NULL)
"""
_DONE = "step NOT IN (SELECT step FROM steps WHERE undone)"


class Answer(NamedTuple):
    """`value` lists labels' ids or, for entities, each one's `start`, `end` and `label` id."""

    value: list[Any]
    source: str
    is_confirmed: bool = False


class Work(NamedTuple):
    """The labels' names by id, and the answers by their text's id in the order of their first giving."""

    task: Task
    labels: dict[int, str]
    answers: dict[int, Answer]

    def of(self, *sources: str) -> dict[int, list[Any]]:
        """By default those of all sources but the skipped."""
        wanted = sources or (GIVEN, REVIEWED, AUDIT)
        return {text: answer.value for text, answer in self.answers.items() if answer.source in wanted}

    def named(self, value: list[Any]) -> Any:
        """An answer as its task has it."""
        if self.task.has_offsets:
            return [span | {"label": self.labels[span["label"]]} for span in value]
        names = [self.labels[label] for label in value]
        return (names or [NONE_NAME])[0] if self.task.has_one_class else names


def is_project(folder: StrPath) -> bool:
    return Path(folder, PROJECT_FILE).is_file()


class Project:
    """Threads can share it, since each call has a connection of its own."""

    def __init__(self, folder: StrPath, **settings: str):
        """With `settings`, it makes the project if there is none."""
        self.folder = Path(folder)
        self._work_at = lru_cache(1)(lambda revision: self._read_work(TASKS[revision[-1]]()))
        with self.connect(writes=bool(settings)) as db:
            if not (version := db.execute("PRAGMA user_version").fetchone()[0]) and settings:
                for statement in (*_SCHEMA.split(";"), f"PRAGMA user_version = {(version := FORMAT_VERSION)}"):
                    db.execute(statement)
                db.executemany("INSERT INTO settings VALUES (?, ?)", settings.items())
        check_format_version(version, str(self.folder / PROJECT_FILE), FORMAT_VERSION)

    @contextmanager
    def connect(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        try:
            with closing(sqlite3.connect(self.folder / PROJECT_FILE, timeout=20, isolation_level=None)) as db:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield db
                db.commit()
        except sqlite3.DatabaseError as error:
            raise UnavailableError(f"{self.folder / PROJECT_FILE} cannot be used: {error}.") from error

    def read(self, query: str, *values: Any) -> list[Any]:
        with self.connect() as db:
            return db.execute(query, values).fetchall()

    def write(self, query: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.connect(writes=True) as db:
            db.executemany(query, rows)

    @property
    def settings(self) -> dict[str, str]:
        return dict(self.read("SELECT name, value FROM settings"))

    def set(self, **settings: str) -> None:
        self.write("INSERT OR REPLACE INTO settings VALUES (?, ?)", settings.items())

    def work(self) -> Work:
        """As it is on disk now."""
        task = "SELECT value FROM settings WHERE name = 'task'"
        return self._work_at(*self.read(f"SELECT count(*), sum(undone), ({task}) FROM steps"))

    def _read_work(self, task: Task) -> Work:
        with self.connect() as db:
            names, now = _labels(db)
            rows = db.execute(f"SELECT text, value, source FROM answers WHERE {_DONE} ORDER BY rowid").fetchall()
        answers: dict[int, Answer] = {}
        for text, written, source in rows:
            if source == SKIPPED and text in answers:
                continue  # Two tabs show the same text, and a skip in one must not erase the other's answer.
            given = json.loads(written)
            if task.has_offsets:
                spans = (span | {"label": now[span["label"]]} for span in given if now.get(span["label"]))
                value: list[Any] = list({(span["start"], span["end"], span["label"]): span for span in spans}.values())
            else:
                value = sorted({kept for label in given if (kept := now.get(label))})
                if given and all(now.get(label) is None for label in given):
                    answers.pop(text, None)  # Its label was deleted, which does not mean that none applies.
                    continue
            answers[text] = Answer(value, source, answers.get(text, ())[:2] == (value, source))
        return Work(task, names, answers)

    def fates(self) -> dict[int, int | None]:
        """For each label that there has been, the one that it now stands for."""
        with self.connect() as db:
            return _labels(db)[1]

    def terms(self) -> list[str]:
        """The lines of a `TermList`."""
        with self.connect() as db:
            names, now = _labels(db)
            rows = db.execute(f"SELECT term, label, id, use FROM terms WHERE {_DONE} ORDER BY rowid").fetchall()
        rows = [(term, names[label], *rest) for term, old, *rest in rows if (label := now.get(old))]
        dropped = {(term_key(term), kind): at for at, (term, kind, _, use) in enumerate(rows) if use == "drop"}
        lines = []
        for at, (term, kind, identifier, use) in enumerate(rows):
            if not (dropped and dropped.get((term_key(term), kind), -1) >= at) and (entry := make_entry(term, kind)):
                lines += [entry] * (use == "match") + make_link(entry, identifier)
        return lines

    def change(
        self,
        step: str,
        labels: Sequence[Mapping[str, Any]] = (),
        answers: Sequence[tuple[int, list[Any], str]] = (),
        terms: Sequence[tuple[str, int, str, str]] = (),
    ) -> None:
        """Save all of it or none.

        Args:
            labels: A `name` alone adds a label, and with an `id` renames one. An `id` with `becomes` merges a label
                into another or, with `None`, deletes it.
            answers: A text's id, the value and the source. An audit row or an imported one stays that.
            terms: A term, its label, its id and its use: "match", "link" for its id alone, or "drop".
        """
        with self.connect(writes=True) as db:
            if not db.execute("INSERT OR IGNORE INTO steps (step) VALUES (?)", [step]).rowcount:
                return
            for label in labels:
                db.execute("INSERT INTO labels VALUES (?, ?, ?, ?)", [step, *_label_row(db, label)])
            now = _labels(db)[1]
            used = [each["label"] if isinstance(each, dict) else each for _, value, _ in answers for each in value]
            if any(now.get(label) is None for label in (*used, *(row[1] for row in terms))):
                raise LaSAError("That label has been deleted, perhaps in another tab. Choose another.")
            for text, value, source in answers:
                kept = f"SELECT source FROM answers WHERE text = ? AND source IN (?, ?) AND {_DONE}"
                (before,) = db.execute(kept, [text, AUDIT, GIVEN]).fetchone() or [source]
                row = [step, text, json.dumps(value), source if source == SKIPPED else before]
                db.execute("INSERT INTO answers VALUES (?, ?, ?, ?)", row)
            db.executemany("INSERT INTO terms VALUES (?, ?, ?, ?, ?)", ((step, *row) for row in terms))

    def undo(self, step: str) -> None:
        self.write("INSERT OR REPLACE INTO steps VALUES (?, 1)", [[step]])


def _labels(db: sqlite3.Connection) -> tuple[dict[int, str], dict[int, int | None]]:
    """The names of the labels in use, and for each id ever given the label that it now stands for."""
    found = db.execute(f"SELECT id, name, becomes FROM labels WHERE {_DONE} ORDER BY rowid")
    rows = {label: (name, becomes) for label, name, becomes in found}

    def now(label: int | None) -> int | None:
        while label in rows and rows[label][1] != label:
            label = rows[label][1]
        return label if label in rows or label == NONE else None

    names = {label: name for label, (name, becomes) in rows.items() if becomes == label}
    return names, {label: now(label) for label in rows}


def _label_row(db: sqlite3.Connection, change: Mapping[str, Any]) -> tuple[int, str, int | None]:
    names = _labels(db)[0]
    if "id" in change and (change["id"] not in names or change.get("becomes") not in (None, NONE, *names)):
        raise LaSAError("That label has been merged or deleted, perhaps in another tab.")
    label = change.get("id") or db.execute("SELECT coalesce(max(id), 0) + 1 FROM labels").fetchone()[0]
    name = " ".join(label_name(change.get("name", names.get(label))).split())
    if not 0 < len(name) <= MAX_TYPE_CHARACTERS:
        raise LaSAError(f"A label's name has 1 to {MAX_TYPE_CHARACTERS} characters, and {quoted(name)} does not.")
    for other, taken in (names | {NONE: NONE_NAME}).items():
        if other != label and loose_name(taken) == loose_name(name):
            raise LaSAError(f"There is a label {quoted(taken)} already.")
    return label, name, change.get("becomes", label)
