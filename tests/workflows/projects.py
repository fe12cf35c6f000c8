"""Labelling projects for the tests. Running this module saves those of a new format version as fixtures."""

import uuid
from contextlib import contextmanager

from lasa_hf.data.dialects.reviews import text_id
from lasa_hf.data.options import ReadOptions
from lasa_hf.data.project import FORMAT_VERSION, Project
from lasa_hf.serve.labelling.app import create_app
from lasa_hf.serve.labelling.classifying import Classifying
from lasa_hf.serve.labelling.marking import Marking
from lasa_hf.serve.labelling.opening import open_project
from tests.released.files import FIXTURES
from tests.workflows.servers import call, listening

TOKEN = "secret"


class Page:
    def __init__(self, session, port):
        self.session, self.project, self.port = session, session.project, port

    def __call__(self, path, body=None, status=200):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        found, answer = call(self.port, body, f"/api/{path}", **headers)
        assert found == status, answer
        return answer

    def change(self, status=200, **change):
        return self("changes", {"step": uuid.uuid4().hex, **change}, status)

    def answers(self):
        """What is on disk, by text."""
        work = Project(self.project.folder).work()
        return {self.session.pile.texts[text]: work.named(value) for text, value in work.of().items()}


@contextmanager
def labelling(folder, encoder, rows, task=None, labels=(), terms=None, flags=()):
    project = open_project(folder, [rows] if rows else [], ReadOptions(task=task), labels, terms, encoder)
    session = (Marking if project.work().task.has_offsets else Classifying)(project, "cpu", flags)
    with session.running(), listening(create_app(session, TOKEN)) as port:
        yield Page(session, port)


if __name__ == "__main__":
    texts = ["😀 she moved to new york city", "a good film", "a bad film", "the film was good", "as well", "or"]
    for task in ("classes", "multi-label", "entities"):
        (folder := FIXTURES / f"project-{FORMAT_VERSION}" / task).mkdir(parents=True)
        project = Project(folder, task=task, encoder="tests/fixtures/comparison-1/encoder")
        project.write("INSERT INTO texts (key, text) VALUES (?, ?)", [(text_id([text]), text) for text in texts])
        project.change("labels", [{"name": name} for name in ("first", "second", "merged", "deleted")])
        if task == "entities":
            spans = [{"start": 15, "end": 28, "label": 1}, {"start": 15, "end": 23, "label": 3}]
            values = [spans, [], [{"start": 2, "end": 5, "label": 4}], [{"start": 4, "end": 8, "label": 2}]]
            terms = [("film", 2, "Q1", "match"), ("as", 1, "", "match"), ("as", 1, "", "drop")]
        else:
            values, terms = [[1, 3] if task == "multi-label" else [3], [1], [4], []], []
        answers = [
            *zip(range(1, 6), [*values, []], ["given", "reviewed", "reviewed", "audit", "skipped"], strict=True)
        ]
        project.change("answers", answers=answers, terms=terms)
        project.change("edits", [{"id": 1, "name": "renamed"}, {"id": 3, "becomes": 2}, {"id": 4, "becomes": None}])
        project.change("undone", answers=[(6, [], "reviewed")])
        project.undo("undone")
