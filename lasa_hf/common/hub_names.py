"""Telling a model on the Hub from one in a folder."""

import os
import re

from ..core.files_lasa import StrPath


def is_hub_name(name: StrPath) -> bool:
    return not os.path.exists(name) and re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", os.fspath(name)) is not None
