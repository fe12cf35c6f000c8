"""SST-2 from `LASA_DATA_DIR`."""

import gzip
import json
import random
from pathlib import Path

from .speed.timing import data_dir


def split_file(split: str) -> Path:
    return data_dir() / "glue" / "sst2" / f"{split}.jsonl.gz"


def sentences(split: str) -> list[str]:
    """In one shuffled order."""
    with gzip.open(split_file(split)) as file:
        texts = [json.loads(line)["sentence"].strip() for line in file]
    random.Random(0).shuffle(texts)
    return texts
