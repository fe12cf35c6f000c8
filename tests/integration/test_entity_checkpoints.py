"""The entity pipeline, and entity checkpoints with the package, without it, and on the Hub."""

import json
import shutil

import pytest
import torch
from transformers import AutoTokenizer, pipeline

from lasa_hf import LaSAError
from tests import tiny
from tests.core.test_entity_model import load
from tests.hub_stand_in import HubStandIn
from tests.processes import WITHOUT_PACKAGE, forked_python, python

TASK = "entity-recognition"
LONG_TEXT = "She moved to New York City. Good film! " * 40


@pytest.fixture(scope="module")
def saved(base_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("entities")
    torch.manual_seed(0)
    for part in load(base_folder(), entity_threshold=0.01):
        part.save_pretrained(folder)
    return str(folder)


def finds_new_york(pipe):
    """Replace a pipeline's logits by those of a model that knows a state, and the city whose name holds it."""
    names = {0: ["new", "york", "city"], 1: ["new", "york"]}

    def answer(model, args, inputs, output):
        output.logits.fill_(-9.0)
        for label, name in names.items():
            ids = torch.tensor(pipe.tokenizer.convert_tokens_to_ids(name))
            rows, starts = (inputs["input_ids"].unfold(1, len(ids), 1) == ids).all(dim=2).nonzero().T
            output.logits[rows, starts, len(ids) - 1, label] = 0.0 + label

    pipe.model.register_forward_hook(answer, with_kwargs=True)
    return pipe


def test_the_pipeline_returns_scored_spans(saved):
    pipe = finds_new_york(pipeline(TASK, saved))
    state = {"label": "state", "score": pytest.approx(0.731, abs=1e-3), "text": "New  York", "start": 3, "end": 12}
    city = {"label": "city", "score": 0.5, "text": "New  York City", "start": 3, "end": 17}
    assert pipe("In New  York City") == [city, state]
    assert pipe("In New  York City", threshold=0.6) == [state]
    pipe.model.config.entity_overlap = "none"
    assert pipe("In New  York City") == [state]


@pytest.mark.parametrize(("batch_size", "side"), [(1, "right"), (3, "right"), (4, "left")])
def test_a_long_text_is_read_whole_and_each_entity_found_once(saved, batch_size, side):
    # Some tokenizers state no length, which Transformers writes as this number.
    tokenizer = AutoTokenizer.from_pretrained(saved, padding_side=side, truncation_side=side, model_max_length=10**30)
    pipe = finds_new_york(pipeline(TASK, saved, tokenizer=tokenizer, batch_size=batch_size))
    short, long = pipe(["New York", LONG_TEXT])
    assert [each["text"] for each in short] == ["New York"]
    expected = [(start, start + size) for start in range(13, len(LONG_TEXT), 39) for size in (13, 8)]
    assert [(each["start"], each["end"]) for each in long] == expected


def test_empty_and_wrong_inputs(saved, base_folder):
    pipe = pipeline(TASK, saved)
    assert pipe(["", " ", "- ("]) == [[], [], []]
    with pytest.raises(LaSAError, match="takes a str or a list of them, not NoneType"):
        pipe(["Good.", None])
    with pytest.raises(LaSAError, match="`threshold` has to be"):
        pipe("Good.", threshold=50)
    with pytest.raises(LaSAError, match="needs a `LaSAForEntityRecognition`"):
        pipeline(TASK, base_folder())


PUSH = f"""
import sys, lasa_hf
from transformers import pipeline
pipe = pipeline({TASK!r}, sys.argv[1])
pipe.model.push_to_hub("org/entities")
pipe.tokenizer.push_to_hub("org/entities")
"""

LOAD_AND_SAVE = f"""
import json
from transformers import AutoModel, pipeline
pipe = pipeline({TASK!r}, "org/entities", trust_remote_code=True)
model = AutoModel.from_pretrained("org/entities", trust_remote_code=True)
pipe.save_pretrained("again")
print(json.dumps([type(model).__name__, type(model).__module__.split(".")[0], pipe({tiny.TEXTS!r})]))
"""


def test_a_pushed_model_runs_without_the_package_and_saves_again(saved, tmp_path):
    expected = pipeline(TASK, saved)(tiny.TEXTS)
    assert any(expected)
    with HubStandIn() as hub:
        forked_python("-c", PUSH, saved, cwd=tmp_path, env=hub.environment(tmp_path))
        result = forked_python("-c", WITHOUT_PACKAGE + LOAD_AND_SAVE, cwd=tmp_path, env=hub.environment(tmp_path))
    name, module, found = json.loads(result.stdout.splitlines()[-1])
    assert (name, module) == ("LaSAForEntityRecognition", "transformers_modules")
    assert found == [[pytest.approx(entity) for entity in row] for row in expected]

    again = pipeline(TASK, str(tmp_path / "again"))
    assert again(tiny.TEXTS) == expected
    again.save_pretrained(tmp_path / "third")
    for name in ("again", "third"):
        config = json.loads((tmp_path / name / "config.json").read_text())
        assert config["custom_pipelines"][TASK]["impl"] == "auto_entities_lasa.EntityRecognitionPipeline"


@pytest.mark.parametrize(
    ("installed", "message"),
    [("", "which the installed lasa_hf predates. Upgrade lasa_hf."), ("import gone", "No module named 'gone'")],
)
def test_an_older_or_broken_install_is_not_hidden_by_the_copy(saved, tmp_path, installed, message):
    (tmp_path / "lasa_hf.py").write_text(installed)
    entry = shutil.copy(f"{saved}/auto_entities_lasa.py", tmp_path)
    assert python(entry, cwd=tmp_path, check=False).stderr.strip().endswith(message)
