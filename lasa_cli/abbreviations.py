"""An abbreviated flag keeps its meaning when a later flag begins with the same letters."""

import argparse
from typing import Any

# For each command, the flags that would lose an abbreviation, with the shortest that they had.
_KEPT = {
    "lasa train": {"--output": "--o", "--resume": "--r", "--sheet": "--sh", "--use-first-token": "--u"},
    "lasa predict": {"--delimiter": "--d"},
    "lasa compare": {"--output": "--o", "--header": "--hea", "--max-length": "--ma", "--dictionary": "--di"},
    "lasa export": {"--int8": "--i", "--help": "--h"},
    "lasa explain": {"--delimiter": "--de"},
    "lasa pretrain": {"--resume": "--r", "--delimiter": "--de"},
}


class Parser(argparse.ArgumentParser):
    def _get_option_tuples(self, option_string: str) -> list[Any]:
        matches, kept = super()._get_option_tuples(option_string), _KEPT.get(self.prog, {})
        return [match for match in matches if match[1] in kept and option_string.startswith(kept[match[1]])] or matches
