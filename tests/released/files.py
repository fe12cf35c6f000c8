"""Where the files that a release saved are, and their checksums. Running this module records those of new fixtures."""

import hashlib
import json
from pathlib import Path

from tests.processes import ROOT

CHECKSUMS = Path(__file__).with_name("checksums.json")
FIXTURES = ROOT / "tests/fixtures"
# A comparison's folder, with the encoder and the generated rows that it was made from.
COMPARISON = FIXTURES / "comparison-1"
ENCODER = COMPARISON / "encoder"
DICTIONARY = FIXTURES / "format-1/bert/dictionary.lasa.gz"
COMPARISON_SETTINGS = {"seeds": 2, "max_steps": 30, "learning_rate": 0.01, "bf16": False, "dictionary": DICTIONARY}


def fixture_folders():
    patterns = [
        "tests/fixtures/format-*/*",
        "tests/fixtures/comparison-*",
        "tests/fixtures/terms-*",
        "tests/fixtures/project-*/*",
        "tests/workflows/fixtures/*",
    ]
    return sorted(folder.relative_to(ROOT).as_posix() for pattern in patterns for folder in ROOT.glob(pattern))


def checksums(folder):
    return {
        file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in sorted(folder.rglob("*"))
        if file.is_file() and "__pycache__" not in file.parts
    }


if __name__ == "__main__":
    recorded = {folder: checksums(ROOT / folder) for folder in fixture_folders()} | json.loads(CHECKSUMS.read_text())
    lines = ",\n".join(f"{json.dumps(folder)}: {json.dumps(sums)}" for folder, sums in recorded.items())
    CHECKSUMS.write_text(f"{{\n{lines}\n}}\n")
