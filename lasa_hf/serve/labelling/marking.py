"""Marking entities, with suggestions from the term list and from a draft model that retrains in the background."""

import json
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.term_list_lasa import TermList
from ...core.term_search_lasa import term_key
from ...data.project import Work
from ...data.rows import AUDIT, GIVEN, REVIEWED
from ...model import Model, load
from .session import SCREENFUL, Json, Session
from .training import Training

# A draft trains once there are so many answers, and again each time that they have doubled or grown by the most.
_FIRST_DRAFT, _MOST_BETWEEN_DRAFTS = 10, 50
_READ_AHEAD, _LONGEST_PHRASE = 600, 100
# Candidates below one half are not suggested, but show where the draft is in doubt.
_LEAST_SCORE = 0.1
_WORD = re.compile(r"[^\W\d]{3,}")


class Marking(Session):
    def __init__(self, *arguments: Any, **named: Any):
        super().__init__(*arguments, **named)
        self._drafting: Training | None = None
        self._drafted_at = 0
        # The model, the ids that its labels had, and what it found in the texts that it has read.
        self._draft: tuple[Model, dict[str, int], dict[int, list[Json]]] | None = None
        self._list_at = lru_cache(1)(lambda _: TermList._from_entries(self.project.terms()))

    @property
    def terms(self) -> TermList:
        """A long list takes seconds to build, so answers and their undoing leave it alone."""
        undone = "SELECT count(*) FROM steps WHERE undone AND step NOT IN (SELECT step FROM answers)"
        revision = f"SELECT (SELECT max(rowid) FROM terms), (SELECT max(rowid) FROM labels), ({undone})"
        return self._list_at(*self.project.read(revision))

    def state(self) -> Json:
        """Every change ends in this, so here a draft starts when one is due."""
        work = self.work()
        answers = work.of(GIVEN, REVIEWED)
        due = self._drafted_at + min(max(_FIRST_DRAFT, self._drafted_at), _MOST_BETWEEN_DRAFTS)
        with self._lock:
            is_busy = any(run and run.is_running for run in (self._drafting, self.training))
            if len(answers) >= due and any(answers.values()) and not is_busy:
                self._drafted_at, folder = len(answers), Path(tempfile.mkdtemp(prefix="lasa-draft-"))
                flags = ["--model", self.project.settings["encoder"], "--no-estimate", "--set", "max_steps=100"]
                adopt = partial(self._adopt, folder, work)
                self._drafting = Training([*self.train_flags(), *flags, *self.flags], folder, adopt)
        run = self._drafting
        drafts = {"learning": bool(run and run.is_running), "problem": run.error if run else ""}
        return super().state() | drafts | {"terms": len(self.terms)}

    def _adopt(self, folder: Path, work: Work, report: Json) -> None:
        model = load(folder, device=self.device)
        shutil.rmtree(folder, ignore_errors=True)
        # A calibration on the first few audit rows would be noise.
        model.model.config.update({"entity_calibration": None, "entity_threshold": _LEAST_SCORE})
        texts = self.open_texts(work, _READ_AHEAD)
        self._draft = model, {name: label for label, name in work.labels.items()}, self._read(model, texts)
        if work.of(AUDIT) and report["interval"]:
            kept = {name: report[name] for name in ("metrics", "interval", "classes")}
            self.project.write("INSERT OR REPLACE INTO scores VALUES (?, ?)", [(self._drafted_at, json.dumps(kept))])

    def _read(self, model: Model, texts: list[int]) -> dict[int, list[Json]]:
        rows = model([{"text": self.pile.texts[text]} for text in texts]) if texts else []
        return {text: row["entities"] for text, row in zip(texts, rows, strict=True)}

    def stop(self) -> None:
        super().stop()
        if self._drafting:
            self._drafting.cancel()

    def train_flags(self) -> list[str]:
        return super().train_flags() + ["--terms", str(self.project.folder)] * bool(self.terms)

    def needs(self, work: Work, texts: list[int]) -> np.ndarray:
        """Words that no answer has yet, and the more so the more the draft is in doubt."""
        seen = {word for text in work.of(GIVEN, REVIEWED) for word in _words(self.pile.texts[text])}
        found = self._draft[2] if self._draft else {}
        doubts = np.array([sum(4 * each["score"] * (1 - each["score"]) for each in found.get(t, ())) for t in texts])
        return np.sqrt([1 + len(_words(self.pile.texts[text]) - seen) for text in texts]) * (1 + doubts)

    def pick(self, work: Work, texts: list[int]) -> int:
        """Among the neediest few, since texts that are alike as a whole need not have the same entities."""
        read = list(self._draft[2]) if self._draft else []
        texts = [text for text in read if text not in work.answers and text not in self.pile.audit] or texts
        most = np.argsort(-self.needs(work, texts), kind="stable")[:SCREENFUL]
        return super().pick(work, [texts[row] for row in most])

    def suggestions(self, work: Work, texts: list[int]) -> list[Json]:
        """Each is `by` the list or the model. Of two that lie inside each other, the longer is kept."""
        terms, ids, results = self.terms, {name: label for label, name in work.labels.items()}, []
        model, former_ids, found = self._draft or (None, {}, {})
        if model:
            found |= self._read(model, [text for text in texts if text not in found])
        for text in texts:
            matches = ((match, (match.cased_types or match.types)[0]) for match in terms.find(self.pile.texts[text]))
            listed = [{"start": m.start, "end": m.end, "label": ids.get(kind), "by": "list"} for m, kind in matches]
            guessed = [
                {"start": each["start"], "end": each["end"], "label": former_ids.get(each["label"]), "by": "model"}
                for each in found.get(text, ())
                if each["score"] > 0.5 and not any(_holds(other, each) for other in listed)
            ]
            spans = guessed + [each for each in listed if not any(_holds(other, each) for other in guessed)]
            results.append({"suggested": [span for span in spans if span["label"] in work.labels]})
        return results

    def quality(self) -> Json:
        rows = self.project.read("SELECT answers, report FROM scores ORDER BY answers")
        reports = {answers: json.loads(report) for answers, report in rows}
        curve = [
            {"answers": at, "metric": "entity_f1", "score": each["metrics"]["entity_f1"], "interval": each["interval"]}
            for at, each in reports.items()
        ]
        return {"curve": curve, "classes": reports[max(reports)]["classes"] if reports else {}, "wrong": self._wrong()}

    def _wrong(self) -> list[Json]:
        """The answers that leave a phrase unmarked, or give it a type, against most others or against the list."""
        work = self.work()
        answers, texts = work.of(GIVEN, REVIEWED), self.pile.texts
        marked = {texts[text][span["start"] : span["end"]] for text, value in answers.items() for span in value}
        phrases = self.terms | TermList(
            {phrase: "marked" for phrase in marked if 0 < len(term_key(phrase)) < _LONGEST_PHRASE}
        )
        ids, uses = {name: label for label, name in work.labels.items()}, []
        votes: dict[str, Counter[int | None]] = defaultdict(Counter)
        for text, value in answers.items():
            for match in phrases.find(texts[text]):
                span, key = {"start": match.start, "end": match.end}, term_key(texts[text][match.start : match.end])
                around = [each for each in value if each["start"] < match.end and match.start < each["end"]]
                exact = [each["label"] for each in around if _holds(each, span) and _holds(span, each)]
                if exact or not around:
                    if key not in votes:  # The list outweighs one answer, but not two.
                        votes[key].update({ids[kind]: 3 for kind in match.types if kind in ids})
                    given = exact[0] if exact else None
                    votes[key][given] += 2
                    uses.append((text, span, key, given))
        better = {text: list(value) for text, value in answers.items() if not work.answers[text].is_confirmed}
        for text, span, key, given in uses:
            label, count = votes[key].most_common(1)[0]
            if text in better and count > votes[key][given]:
                others = [each for each in better[text] if not (_holds(each, span) and _holds(span, each))]
                better[text] = others + ([span | {"label": label}] if label else [])
        doubted = [text for text, value in better.items() if value != answers[text]][:SCREENFUL]
        return [row | {"suggested": better[row["id"]]} for row in self.rows(work, doubted, suggests=False)]


@lru_cache(maxsize=20_000)
def _words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.casefold()))


def _holds(outer: Json, inner: Json) -> bool:
    return outer["start"] <= inner["start"] and inner["end"] <= outer["end"]
