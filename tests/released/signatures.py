"""The public names and the commands as plain data, and the changes to them that would break a caller."""

import argparse
import dataclasses
import importlib
import inspect
from inspect import Parameter

PACKAGES = [
    "lasa_hf",
    "lasa_hf.data",
    "lasa_hf.phrases",
    "lasa_hf.pretraining",
    "lasa_hf.workflows",
    "lasa_hf.workflows.comparing",
    "lasa_hf.workflows.explaining",
]
_PROTOCOLS = {"__init__", "__call__", "__len__", "__iter__", "__contains__", "__getitem__", "_repr_html_"}
_VARIADIC = {Parameter.VAR_POSITIONAL: "*", Parameter.VAR_KEYWORD: "**"}
REQUIRED = "required"


def describe_function(function):
    """The parameters that can be passed by position, in order, and every parameter's default."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name not in ("self", "cls")]
    return {
        "positional": [each.name for each in parameters if each.kind <= Parameter.POSITIONAL_OR_KEYWORD],
        "defaults": {_VARIADIC.get(each.kind, each.name): _default(each) for each in parameters},
    }


def _default(parameter):
    if parameter.kind in _VARIADIC:
        return "any"
    return REQUIRED if parameter.default is Parameter.empty else repr(parameter.default)


def describe_class(cls, path):
    """The public members that our own classes define. What they inherit changes with Transformers."""
    described = {path: {}}
    for base in reversed([base for base in cls.__mro__ if base.__module__.startswith("lasa_")]):
        fields = inspect.get_annotations(base)
        for name in [*fields, *vars(base)]:
            if name.startswith("_") and name not in _PROTOCOLS:
                continue
            if name == "__init__" and dataclasses.is_dataclass(base):
                continue  # Its fields stand for it.
            member = getattr(base, name, None)
            if inspect.isroutine(member) and callable(member):  # A cached property passes for a routine.
                described[f"{path}.{name}"] = describe_function(member)
            elif name in fields and name in vars(base):
                described[f"{path}.{name}"] = {"defaults": {name: repr(member)}}
            else:
                described[f"{path}.{name}"] = {}
    return described


def describe_names(packages=PACKAGES):
    described = {}
    for package in map(importlib.import_module, packages):
        for name in package.__all__:
            path, value = f"{package.__name__}.{name}", getattr(package, name)
            if inspect.isclass(value):
                described |= describe_class(value, path)
            else:
                described[path] = describe_function(value) if callable(value) else {}
    return described


def describe_commands(parser):
    own = {"positional": [], "defaults": {}, "accepts": {}}
    described = {parser.prog: own}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                described |= describe_commands(command)
            continue
        names = action.option_strings
        if not names:
            # Users never type a positional argument's name.
            names = [f"argument {len(own['positional']) + 1}"]
            own["positional"] += names
        for name in names:
            needed = action.required and action.nargs not in ("*", argparse.REMAINDER)
            own["defaults"][name] = REQUIRED if needed else repr(action.default)
            own["accepts"][name] = _accepted(action)
    return described


def _accepted(action):
    counts = {None: [1], "?": [0, 1], "+": [1, "many"], "*": [0, 1, "many"], argparse.REMAINDER: [0, 1, "many"]}
    forms = [f"values: {count}" for count in counts.get(action.nargs, [action.nargs])]
    if action.const is not None:
        forms.append(f"alone: {action.const!r}")
    if isinstance(action, argparse._AppendAction | argparse._ExtendAction):
        forms.append("repeated")
    return forms + ([f"choice: {choice}" for choice in action.choices] if action.choices else ["any choice"])


def breaking_changes(released, current):
    """Say how `current` would break a program written against `released`. Additions break none."""
    changes = []
    for path, old in released.items():
        if path not in current:
            changes.append(f"{path} is gone")
        else:
            changes += (f"{path}: {change}" for change in _changes(old, current[path]))
    return changes


def _changes(old, new):
    if ("positional" in old) != ("positional" in new):
        yield "a function and an attribute swapped places"
        return
    positional = old.get("positional", [])
    if (found := new.get("positional", [])[: len(positional)]) != positional:
        yield f"the positional arguments were {positional} and are {found}"
    before, after = old.get("defaults", {}), new.get("defaults", {})
    for name, default in before.items():
        if name not in after:
            yield f"{name} is gone"
        elif default not in (REQUIRED, after[name]) and name != "format_version":  # It rises with a new format.
            yield f"the default of {name} was {default} and is {after[name]}"
    yield from (f"{name} is new and required" for name in after if name not in before and after[name] == REQUIRED)
    for name, forms in old.get("accepts", {}).items():
        kept = new["accepts"].get(name, forms)
        for form in forms:
            if form not in kept and not (form.startswith("choice:") and "any choice" in kept):
                yield f"{name} no longer takes '{form}'"
