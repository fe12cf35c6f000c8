"""One trained model without a list, with each list, and beside the rules.

`train` leaves the same weights with a list as without, which a test holds bit for bit, and then counts the list's
matches in the labelled rows. So one training serves all lists here, and only that counting is repeated.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lasa_hf import TermList
from lasa_hf.data import LabelledData
from lasa_hf.data.rows import answers_of
from lasa_hf.predict.backends.torch import TorchBackend
from lasa_hf.quality.comparing.rules import Rules
from lasa_hf.quality.evaluation import predicted_answers
from lasa_hf.train.fit import encode_examples
from lasa_hf.train.stand_ins import StateCache, frozen_encoder
from lasa_hf.train.start import Start
from lasa_hf.train.term_lists import count_matches

from ..store import Result


class Arms:
    def __init__(self, model: Path, data: LabelledData):
        self._model, self.data = model, data
        self.task: Any = data.kind
        self.texts, self.true = data.validation.to_dict()["text"], answers_of(data.validation)
        plain = TorchBackend.load(model, device="cpu")
        self._cache = StateCache(plain.model)  # The encoder reads each sentence once.
        with frozen_encoder(plain.model, self._cache):
            self.without_list = self.answers(plain)

    def answers(self, predictor: TorchBackend) -> list[Any]:
        return predicted_answers(predictor, self.data.validation, show_progress=False)

    def f1(self, answers: list[Any]) -> float:
        return round(self.task.score(self.true, answers)["metrics"]["entity_f1"], 4)

    @contextmanager
    def with_list(self, terms: TermList) -> Iterator[TorchBackend]:
        rows = self.data.train
        task = self.task.for_training(rows.to_dict()["text"], answers_of(rows))
        model, tokenizer = Start(self._model, terms=terms).load(task)
        with frozen_encoder(model, self._cache):
            count_matches(model, encode_examples(task, model, tokenizer, rows)[0], task.collator(tokenizer))
            yield TorchBackend(model, tokenizer, self.task)

    def scores(self, terms: TermList) -> Result:
        rules = Rules(terms, self.task, self.data.train.to_dict()["text"], answers_of(self.data.train))
        with self.with_list(terms) as predictor:
            with_list = self.answers(predictor)
        return {
            "no-list": self.f1(self.without_list),
            "list-alone": self.f1(rules.answers(self.texts)),
            "rules-first": self.f1(rules.answers(self.texts, self.without_list)),
            "with-list": self.f1(with_list),
        }
