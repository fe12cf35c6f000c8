import gc
import inspect
import os
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import HealthCheck, settings

from lasa_hf.workflows import init_checkpoint
from tests import tiny

pytest_plugins = ["tests.skips"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Tiny models gain nothing from threads, and parallel workers would fight over them.
torch.set_num_threads(1)


@pytest.fixture(autouse=True, scope="module")
def _freeze_imports():
    """Each training collects garbage, and walking the libraries' objects would take longer than a tiny model does."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Makes a function of `(folder, *names)` one of `(*names)` that runs once for all workers, in an empty folder.

    Tests share what it builds, so none writes there.
    """
    root = tmp_path_factory.getbasetemp()
    root = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "once"
    root.mkdir(exist_ok=True)

    def decorate(build):
        def built(*arguments, **named):
            bound = inspect.signature(build).bind(None, *arguments, **named)
            bound.apply_defaults()
            name = "-".join(map(str, [build.__module__, build.__qualname__.partition(".")[0], *bound.args[1:]]))
            folder, result = root / name, root / f"{name}.pickle"
            with FileLock(root / f"{name}.lock"):
                if not result.exists():
                    shutil.rmtree(folder, ignore_errors=True)
                    folder.mkdir()
                    with torch.random.fork_rng(devices=[]):  # So that no test depends on which one came first.
                        torch.manual_seed(0)
                        result.write_bytes(pickle.dumps(build(folder, *bound.args[1:])))
            return pickle.loads(result.read_bytes())

        return built

    return decorate


@pytest.fixture(scope="session")
def encoder_folder(once):
    """A function from an architecture to the folder of a tiny plain encoder."""
    return once(lambda folder, name="bert": str(tiny.save_encoder(name, folder)))


@pytest.fixture(scope="session")
def base_folder(once, encoder_folder):
    """The same for a LaSA base checkpoint with the tiny dictionary."""

    @once
    def make(folder, name="bert"):
        init_checkpoint(encoder_folder(name), folder, tiny.dictionary())
        return str(folder)

    return make


@pytest.fixture(scope="session")
def data_dir():
    if "LASA_DATA_DIR" not in os.environ:
        pytest.skip("LASA_DATA_DIR is not set")
    return Path(os.environ["LASA_DATA_DIR"])
