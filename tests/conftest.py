import gc
import os
from functools import cache
from pathlib import Path

import pytest
import torch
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
def encoder_folder(tmp_path_factory):
    """A function from an architecture to the folder of a tiny plain encoder. Tests share it, so none writes there."""
    return cache(lambda name="bert": str(tiny.save_encoder(name, tmp_path_factory.mktemp(f"plain-{name}"))))


@pytest.fixture(scope="session")
def base_folder(tmp_path_factory, encoder_folder):
    """The same for a LaSA base checkpoint with the tiny dictionary."""

    @cache
    def make(name="bert"):
        folder = tmp_path_factory.mktemp(f"lasa-{name}")
        init_checkpoint(encoder_folder(name), folder, tiny.dictionary())
        return str(folder)

    return make


@pytest.fixture(scope="session")
def data_dir():
    if "LASA_DATA_DIR" not in os.environ:
        pytest.skip("LASA_DATA_DIR is not set")
    return Path(os.environ["LASA_DATA_DIR"])
