"""Where the files that a release saved are, and their checksums."""

import hashlib
from pathlib import Path

from tests.processes import ROOT

SNAPSHOT = Path(__file__).with_name("snapshot")
FIXTURES = ROOT / "tests/fixtures"
# A comparison's folder, with the encoder and the generated rows that it was made from.
COMPARISON = FIXTURES / "comparison-1"
ENCODER = COMPARISON / "encoder"
DICTIONARY = FIXTURES / "format-1/bert/dictionary.lasa.gz"
COMPARISON_SETTINGS = {"seeds": 2, "max_steps": 30, "learning_rate": 0.01, "bf16": False, "dictionary": DICTIONARY}


def fixture_folders():
    patterns = ["tests/fixtures/format-*/*", "tests/fixtures/comparison-*", "tests/workflows/fixtures/*"]
    return sorted(folder.relative_to(ROOT).as_posix() for pattern in patterns for folder in ROOT.glob(pattern))


def checksums(folder):
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in sorted(folder.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    }
