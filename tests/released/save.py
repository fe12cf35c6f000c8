"""Record what this checkout promises: `python -m tests.released.save`. Run it for a release, once the tests pass."""

import json
import tempfile
from pathlib import Path

from lasa_cli.main import build_parser
from tests.processes import ROOT
from tests.released.files import SNAPSHOT, checksums, fixture_folders
from tests.released.outputs import JOBS, describe_outputs
from tests.released.signatures import describe_commands, describe_names


def _write(name, entries):
    """One entry to a line, so that a diff shows what a release adds."""
    lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    (SNAPSHOT / f"{name}.json").write_text(f"{{\n{lines}\n}}\n")


def main():
    SNAPSHOT.mkdir(exist_ok=True)
    _write("names", describe_names())
    _write("commands", describe_commands(build_parser()))
    outputs = {}
    for job in JOBS:
        with tempfile.TemporaryDirectory() as folder:
            outputs[job] = describe_outputs(job, Path(folder))
    _write("outputs", outputs)
    _write("checksums", {folder: checksums(ROOT / folder) for folder in fixture_folders()})


if __name__ == "__main__":
    main()
