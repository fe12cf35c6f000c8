"""Pushing and loading by name, with the real huggingface_hub client against a loopback stand-in."""

import json

import pytest
import torch

from tests import tiny
from tests.hub_stand_in import HubStandIn
from tests.integration.test_checkpoints import CORE
from tests.processes import WITHOUT_PACKAGE, forked_python

PRELUDE = f"""
import json, sys
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers import Trainer, TrainingArguments, pipeline

def logits(name, **options):
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    model = AutoModelForSequenceClassification.from_pretrained(name, **options)
    return model(**tokenizer({tiny.TEXTS!r}, padding=True, return_tensors="pt")).logits.tolist()
"""

PUSH = """
import lasa_hf
AutoModel.from_pretrained(sys.argv[1]).push_to_hub("org/lasa-bert-base")
AutoTokenizer.from_pretrained(sys.argv[1]).push_to_hub("org/lasa-bert-base")

tokenizer = AutoTokenizer.from_pretrained("org/lasa-bert-base")
model = AutoModelForSequenceClassification.from_pretrained("org/lasa-bert-base", num_labels=3)
rows = [{**tokenizer(text), "labels": label} for label, text in enumerate(["good", "bad", "new york"])]
arguments = TrainingArguments("out", max_steps=2, save_steps=1, push_to_hub=True, hub_model_id="org/trained")
trainer = Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer)
trainer.train()
trainer.push_to_hub()

for part in (model, tokenizer):
    part.save_pretrained("out")
    part.save_pretrained("out", push_to_hub=True, repo_id=f"org/{type(part).__name__}")

tokenizer = AutoTokenizer.from_pretrained(sys.argv[1], terms=lasa_hf.TermList({"new york": "Place"}))
model = AutoModelForSequenceClassification.from_pretrained(sys.argv[1], term_types=tokenizer.term_types)
model.term_layer.vectors.data.normal_()
for part in (model, tokenizer):
    part.save_pretrained("listed")
    part.push_to_hub("org/listed")

tagger = lasa_hf.LaSAForTokenClassification.from_pretrained(sys.argv[1], term_types=tokenizer.term_types)

def by_trainer(name, later=False, private=None):
    arguments = TrainingArguments(name, push_to_hub=not later, hub_model_id=name, hub_private_repo=private)
    Trainer(model, arguments, processing_class=tokenizer).push_to_hub()

for way, push in {
    "push": tokenizer.push_to_hub,
    "save": lambda name, **options: tokenizer.save_pretrained(name, push_to_hub=True, repo_id=name, **options),
    "pipeline": pipeline("text-classification", model, tokenizer=tokenizer).push_to_hub,
    "tagging": pipeline("token-classification", tagger, tokenizer=tokenizer).push_to_hub,
    "trainer": by_trainer,
    "later": lambda name, **options: by_trainer(name, later=True, **options),
}.items():
    push(f"new/{way}")
    push(f"asked/{way}", private=False)
    try:
        push("old/public")
    except lasa_hf.LaSAError as error:
        print(error, file=sys.stderr)
print("\\n" + json.dumps({"local": logits("out"), "hub": logits("org/trained"), "listed": logits("listed")}))
"""

WAYS = ("push", "save", "pipeline", "tagging", "trainer", "later")

LOAD = """
pipe = pipeline("text-classification", "org/trained", trust_remote_code=True)
found = {name: logits(f"org/{name}", trust_remote_code=True) for name in ("trained", "listed")}
print(json.dumps({**found, "label": pipe("good")[0]["label"]}))
"""


@pytest.fixture(scope="module")
def pushed(base_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("push")
    with HubStandIn() as hub:
        hub.repos["old/public"] = {"README.md": b"Ours"}
        result = forked_python("-c", PRELUDE + PUSH, base_folder(), cwd=folder, env=hub.environment(folder))
        assert result.stderr.count("old/public exists and is public") == len(WAYS)
        yield hub, json.loads(result.stdout.splitlines()[-1])


def test_a_term_list_becomes_public_only_on_request(pushed):
    hub, _ = pushed
    holding = {name for name, files in hub.repos.items() if "terms.lasa.gz" in files}
    assert hub.private == {"org/listed", *(f"new/{way}" for way in WAYS)}
    assert holding == hub.private | {f"asked/{way}" for way in WAYS}


def test_a_pushed_model_loads_by_name(pushed, tmp_path):
    hub, logits = pushed
    assert logits["hub"] == logits["local"]
    result = forked_python("-c", WITHOUT_PACKAGE + PRELUDE + LOAD, cwd=tmp_path, env=hub.environment(tmp_path))
    found = json.loads(result.stdout)
    torch.testing.assert_close(found["trained"], logits["local"])
    torch.testing.assert_close(found["listed"], logits["listed"])
    assert found["label"].startswith("LABEL_")

    # No commit, even one in the middle of training, leaves a config without its code.
    assert len(hub.history) == 5 + 2 * len(WAYS)
    assert len(hub.history["org/trained"]) >= 2
    for commits in hub.history.values():
        for files in commits:
            assert {path.name for path in CORE} <= files
    assert "dictionary.lasa.gz" in hub.history["org/trained"][0]
