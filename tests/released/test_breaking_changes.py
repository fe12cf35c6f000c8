"""The guard in `test_surface.py` lets additions through, and nothing else."""

import argparse
from dataclasses import make_dataclass

import pytest

from tests.released.outputs import describe_keys
from tests.released.signatures import breaking_changes, describe_class, describe_commands, describe_function


def assert_finds(message, old, new):
    changes = breaking_changes(old, new)
    assert any(message in change for change in changes) if message else changes == []


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda data, model, size=8, extra=None, *, seed=1, more=0, **options: 0, None),
        (lambda data, model="bert", size=8, seed=1, **settings: 0, None),
        (lambda model, data, size=8, *, seed=1, **options: 0, "positional arguments"),
        (lambda data, model, extra=None, size=8, *, seed=1, **options: 0, "positional arguments"),
        (lambda data, model, *, size=8, seed=1, **options: 0, "positional arguments"),
        (lambda data, model, size=8, *, random_seed=1, **options: 0, "seed is gone"),
        (lambda data, model, size=8, *, seed=1: 0, "** is gone"),
        (lambda data, model, size=16, *, seed=1, **options: 0, "was 8 and is 16"),
        (lambda data, model, size=8, *, seed, **options: 0, "was 1 and is required"),
        (lambda data, model, size=8, *, seed=1, task, **options: 0, "task is new and required"),
    ],
)
def test_functions(function, message):
    old = describe_function(lambda data, model, size=8, *, seed=1, **options: 0)
    assert_finds(message, {"train": old}, {"train": describe_function(function)})


@pytest.mark.parametrize(
    ("fields", "members", "message"),
    [
        ([("size", int, 8), ("more", int, 0)], {"save": lambda self, path: 0, "load": lambda self: 0}, None),
        ([], {"save": lambda self, path: 0}, "Config.size is gone"),
        ([("size", int, 9)], {"save": lambda self, path: 0}, "was 8 and is 9"),
        ([("size", int, 8)], {}, "Config.save is gone"),
        ([("size", int, 8)], {"save": property()}, "swapped places"),
        ([("size", int, 8)], {"save": lambda self, file: 0}, "path is gone"),
    ],
)
def test_classes(fields, members, message):
    def describe(fields, members):
        cls = make_dataclass("Config", fields, namespace=members)
        cls.__module__ = "lasa_hf"
        return describe_class(cls, "Config")

    assert_finds(message, describe([("size", int, 8)], {"save": lambda self, path: 0}), describe(fields, members))


@pytest.mark.parametrize(
    ("command", "changed", "message"),
    [
        ("train", {"--task": {"choices": ["a", "b", "c"]}, "--terms": {}, "data": {"nargs": "+"}}, None),
        ("train", {"--task": {}}, None),
        ("fit", {}, "lasa train is gone"),
        ("train", {"--task": None}, "--task is gone"),
        ("train", {"--task": {"choices": ["a"]}}, "choice: b"),
        ("train", {"--task": {"choices": ["a", "b"], "default": "a"}}, "was None and is 'a'"),
        ("train", {"--task": {"action": "store_true", "default": None}}, "values: 1"),
        ("train", {"--terms": {"required": True}}, "--terms is new and required"),
        ("train", {"data": None}, "argument 1 is gone"),
    ],
)
def test_commands(command, changed, message):
    def describe(name, changed):
        parser = argparse.ArgumentParser(prog="lasa")
        subparser = parser.add_subparsers().add_parser(name)
        for flag, settings in {"data": {}, "--task": {"choices": ["a", "b"]}, **changed}.items():
            if settings is not None:
                subparser.add_argument(flag, **settings)
        return describe_commands(parser)

    assert_finds(message, describe("train", {}), describe(command, changed))


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ({"rows": 2, "entities": [{"start": 1, "score": 0.5}], "task": "tagging"}, None),
        ({"count": 1, "entities": [{"start": 0}]}, "predict.rows is gone"),
        ({"rows": 1, "entities": [{"begin": 0}]}, "predict.entities[].start is gone"),
        ({"rows": 1, "entities": {"start": 0}}, "predict.entities[] is gone"),
    ],
)
def test_outputs(output, message):
    old = describe_keys({"rows": 1, "entities": [{"start": 0}]}, "predict")
    assert_finds(message, old, describe_keys(output, "predict"))
