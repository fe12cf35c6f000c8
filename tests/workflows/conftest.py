import shutil

import pytest

from lasa_cli.main import main
from lasa_hf.data import load_data
from lasa_hf.workflows import export, init_checkpoint, train
from tests import tiny
from tests.workflows import samples


@pytest.fixture(scope="session")
def steady_base(once):
    """A function from an architecture to a base checkpoint that learns quickly, and without dropout."""

    @once
    def make(folder, name="bert"):
        settings = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0, "initializer_range": 0.02}
        tiny.save_encoder(name, folder / "plain", num_hidden_layers=1, **settings)
        init_checkpoint(folder / "plain", folder / "base", tiny.dictionary())
        config = folder / "base" / "config.json"
        config.write_text(config.read_text().replace('"classifier_dropout": 0.1', '"classifier_dropout": 0.0'))
        return str(folder / "base")

    return make


@pytest.fixture(scope="session")
def trained(once, steady_base):
    """A function from a task to the folder of a model that has learnt it, and the training's report."""

    @once
    def make(parent, task, architecture="bert"):
        folder = parent / task
        settings = {"max_steps": 100, "learning_rate": 0.01, "bf16": False, "save_strategy": "no", "max_length": 40}
        # The other recipes leave the word vectors as they are, and a tiny encoder's are noise.
        settings["recipe"] = "auto" if task == "entities" else "standard"
        return str(folder), train(load_data(samples.rows(task)), steady_base(architecture), folder, **settings)

    return make


@pytest.fixture(scope="session")
def exported(once, trained):
    """A function from a task to the folders of that model and of its export."""

    @once
    def make(parent, task):
        export(folder := trained(task)[0], parent / task)
        return folder, parent / task

    return make


@pytest.fixture
def lasa(capsys, monkeypatch, tmp_path):
    """Run the command in this process, in a scratch folder, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        code = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        with playwright.chromium.launch(executable_path=chromium, args=[*offline, "--disable-gpu"]) as launched:
            yield launched
