"""The commands against a loopback stand-in for the Hub, with the real client."""

import json
import shlex
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

from tests import tiny
from tests.hub_stand_in import HubStandIn
from tests.processes import ROOT, python
from tests.workflows import samples

# The client takes its address on import, so one new process does it all, and reports what it saw.
SCRIPT = """
import contextlib, io, json, pickle
import lasa_hf
from huggingface_hub import HfApi
from transformers import AutoModelForSequenceClassification, Trainer, pipeline
from lasa_cli.main import main
from lasa_hf.workflows import load

seen, api, text = {}, HfApi(), "The film was bad"

def lasa(name, command):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(command.split())
    seen[name] = {"status": status, "out": out.getvalue(), "err": err.getvalue()}

def train(name, flags):
    lasa(name, f"train data.csv --output {name} --set max_steps=2 --set save_steps=1 --dictionary phrases.txt {flags}")

def classify(name, model, **options):
    try:
        seen[name] = pipeline("text-classification", model, **options)(text)
    except ValueError as error:
        seen[name] = str(error)

for name in ("public", "locked", "failing"):
    train(name, f"--model org/encoder --push-to-hub org/{name} --set hub_revision=v2 "
          f"--set hub_private_repo={name == 'public'}")

open("FILM.txt", "w").write("film")
train("listed", "--model org/encoder --terms FILM.txt --task classes --recipe standard --push-to-hub org/public")
for name, flags in (("secret", ""), ("open", "--set hub_private_repo=false")):
    train(name, f"--model org/encoder --terms FILM.txt --task classes --push-to-hub org/{name} {flags}")

# Only the branch v1 of org/branched is a model.
lasa("init", "init org/branched base --revision v1 --dictionary phrases.txt")
lasa("init-main", "init org/branched no-base")
brief = "--model org/branched --revision v1 --set max_steps=1 --batch-size 2 --max-length 16"
lasa("pretrain", f"pretrain data.csv --output adapted {brief}")
lasa("compare", f"compare data.csv --seeds 1 --arms plain lasa --dictionary phrases.txt {brief}")

train("lora", "--model org/encoder --lora --push-to-hub org/lora --set hub_revision=v2 --set hub_private_repo=true")
api.upload_folder(repo_id=api.create_repo("org/base").repo_id, folder_path="base")
train("on-base", "--model org/base --lora")
api.upload_folder(repo_id=api.create_repo("org/alone").repo_id, folder_path="on-base/adapter")
classify("alone-on-base", "org/alone")
settings = json.load(open("on-base/adapter/adapter_config.json")) | {"base_model_name_or_path": "org/alone"}
api.upload_file(path_or_fileobj=json.dumps(settings).encode(), path_in_repo="adapter_config.json", repo_id="org/alone")
classify("alone", "org/alone")
classify("alone-merged", "on-base")

step = Trainer.training_step
def stop(self, *arguments):
    if self.state.global_step:
        raise KeyboardInterrupt
    return step(self, *arguments)
Trainer.training_step = stop
train("cut", "--model org/encoder")
Trainer.training_step = step
began = api.repo_info("org/encoder").sha
api.upload_folder(repo_id="org/encoder", folder_path="other-encoder")
train("cut", "--model org/encoder --resume")
seen["moved-on"] = seen["cut"] | {"began": began}
train("cut", f"--model org/encoder --resume --revision {began}")

# The adapter's base has moved on by now.
classify("merged", "lora")
classify("adapter", "org/lora", revision="v2", model_kwargs={"subfolder": "adapter"})
lasa("predict-local", "predict lora data.csv")
for command in ("predict", "evaluate", "explain --data"):
    lasa(command, f"{command} org/lora data.csv --revision v2")
lasa("predict-main", "predict org/lora data.csv")
lasa("predict-none", "predict org/lora data.csv --revision v3")
seen["with-adapter"] = api.list_repo_files("org/lora", revision="v2")
model = load("org/lora", revision="v2")
train("again", f"--model {__import__('os').path.abspath('base')} --push-to-hub org/lora --set hub_revision=v2")
versions = [model, load("org/lora", revision="v2")]
seen["pickled"] = [[each(text), pickle.loads(pickle.dumps(each))(text), pickle.dumps(each).hex()] for each in versions]
print(json.dumps(seen))
"""
OWN_FILES = {"notes.txt": b"Mine", "v0/old_lasa.py": b"", "adapter/notes.txt": b"Mine"}


@pytest.fixture(scope="module")
def session(encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("publishing")
    samples.write_csv(folder / "data.csv", samples.rows("classes", 20))
    (folder / "phrases.txt").write_text("\n".join(tiny.PHRASES))
    tiny.save_encoder("bert", folder / "other-encoder", initializer_range=0.1)
    encoder = {path.name: path.read_bytes() for path in Path(encoder_folder()).iterdir()}
    with HubStandIn() as hub:
        hub.repos = {f"org/{name}": {} for name in ("public", "locked", "branched")}
        hub.repos |= {"org/encoder": dict(encoder), "org/failing": {"adapter/config.json": b"{}"}}
        hub.repos["org/lora"] = OWN_FILES | {"model.onnx": b"", "retired_lasa.py": b""}
        hub.revisions["org/branched", "v1"] = encoder
        hub.read_only, hub.failing, hub.private = {"org/locked"}, {"org/failing"}, {"org/lora"}
        printed = python("-c", SCRIPT, cwd=folder, env=hub.environment(folder / "home") | {"PYTHONPATH": str(ROOT)})
        yield hub, folder, json.loads(printed.stdout)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("public", "exists and is public"),
        ("listed", "To publish the model's term list"),
        ("locked", "Could not write to"),
    ],
)
def test_a_repository_that_will_not_do_is_refused_before_training(session, name, message):
    hub, folder, seen = session
    assert seen[name]["status"] == 1
    assert message in seen[name]["err"]
    assert not (folder / name).exists()
    assert hub.files(f"org/{name}", "v2") is None


def test_a_new_repository_is_private_unless_told_otherwise(session):
    hub = session[0]
    assert {name for name, files in hub.repos.items() if "terms.lasa.gz" in files} == {"org/secret", "org/open"}
    assert hub.private & {"org/secret", "org/open"} == {"org/secret"}


def test_a_pickle_holds_the_commit_that_was_loaded(session):
    (old, old_again, old_pickle), (new, new_again, new_pickle) = session[2]["pickled"]
    assert old == old_again != new == new_again
    assert old_pickle != new_pickle  # Which `datasets.map` names its cache after.


def test_a_failed_upload_says_how_to_repeat_it(session):
    command = shlex.split(session[2]["failing"]["err"].rpartition("Try again with: ")[2])
    assert command == ["hf", "upload", "org/failing", "failing", "--revision=v2", "--delete=adapter/config.json"]


def test_commands_load_the_revision_that_is_named(session):
    _, _, seen = session
    for name in ("init", "pretrain", "compare", "predict", "evaluate", "explain --data"):
        assert seen[name]["status"] == 0, seen[name]["err"]
    assert seen["predict"]["out"] == seen["predict-local"]["out"]
    assert [seen[name]["status"] for name in ("init-main", "predict-main", "predict-none")] == [1, 1, 1]


def test_a_run_on_a_model_that_moved_on_resumes_at_its_commit(session):
    _, _, seen = session
    assert f"the model's weights (it had --revision {seen['moved-on']['began']})" in seen["moved-on"]["err"]
    assert "Resuming from checkpoint-1" in seen["cut"]["err"]
    assert seen["cut"]["status"] == 0


def test_an_adapter_loads_from_the_hub_as_its_merged_model_does(session):
    _, _, seen = session
    assert seen["merged"][0]["label"] in ("liked", "disliked")
    assert seen["adapter"] == seen["merged"]
    assert seen["alone"] == seen["alone-merged"]
    assert "Transformers took those of org/base" in seen["alone-on-base"]


def test_a_push_replaces_the_earlier_model_on_its_branch_alone(session):
    hub, folder, seen = session
    assert "adapter/adapter_model.safetensors" in seen["with-adapter"]
    files = hub.files("org/lora", "v2")
    assert files == OWN_FILES | {path.name: path.read_bytes() for path in (folder / "again").iterdir()}
    assert "config.json" not in hub.repos["org/lora"]
    assert not [name for name, content in files.items() if bytes(folder) in content]
    card = ModelCard(files["README.md"].decode())
    assert "model='org/lora', revision='v2'" in card.text
    assert card.data.base_model == "org/branched"
