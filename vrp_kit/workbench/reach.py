"""All that a piece of a user's code can reach: its base classes, helpers, constants and attributes.

The live objects are read, and not their files, as a notebook's cell has no file, and a file may
have been edited since it was imported.
"""

import dis
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)


def is_own_module(name: str) -> bool:
    """Whether it is a notebook or a user's file: not the kit, Python, or an installed package."""
    package = name.partition(".")[0]
    if package == "vrp_kit" or package in sys.stdlib_module_names:
        return False
    module = sys.modules.get(name) or sys.modules.get(package)
    return not is_installed(getattr(module, "__file__", None))


def is_installed(file: str | None) -> bool:
    return bool({"site-packages", "dist-packages"} & set(Path(file or "").parts))


def module_of(definition: type | FunctionType) -> str:
    """The name of the module whose text holds it. A decorator's wrapper claims another."""
    if isinstance(definition, FunctionType):
        return definition.__globals__.get("__name__", "__main__")
    return definition.__module__


def is_own_definition(thing: Any) -> bool:
    """Whether it is a class or a function that the user wrote."""
    if not isinstance(thing, type | FunctionType):
        return False
    return module_of(thing) == "__main__" or is_own_module(module_of(thing))


def reach(start: Any) -> Iterator[tuple[Any, bytes]]:
    """Each thing that `start` depends on, with a description that is the same in any process."""
    seen: dict[int, tuple[int, Any]] = {}  # it holds each thing, so that no id is used again
    stack = [start]
    while stack:
        thing = stack.pop()
        if id(thing) in seen:
            yield None, f"again {seen[id(thing)][0]}".encode()
            continue
        if type(thing) not in (*PLAIN, tuple, frozenset, CodeType):  # Python shares these at will
            seen[id(thing)] = len(seen), thing
        description, parts = taken_apart(thing)
        yield thing, f"{len(parts)} parts of {description}".encode()
        stack += reversed(parts)


def taken_apart(thing: Any) -> tuple[str, list[Any]]:
    """What a thing is by itself, and the things that it is made of."""
    if type(thing) in PLAIN:
        return repr(thing), []
    if type(thing) in (list, tuple):
        return type(thing).__name__, list(thing)
    if isinstance(thing, set | frozenset):
        return "set", sorted(thing, key=repr)
    if type(thing) is dict:
        return "dict", list(thing.items())
    if isinstance(thing, torch.Tensor):
        return f"{thing.dtype} tensor", [repr(thing.tolist())]
    if isinstance(thing, np.ndarray):
        content = thing.tolist() if thing.dtype.hasobject else thing.tobytes()
        return f"{thing.dtype} array {thing.shape}", [content]
    if isinstance(thing, ModuleType):
        return f"module {thing.__name__}", []
    if isinstance(thing, CodeType):  # without its file and lines, so that comments may change
        arguments = thing.co_varnames, thing.co_argcount, thing.co_kwonlyargcount
        handlers = thing.co_exceptiontable
        return "code", [thing.co_code, thing.co_consts, thing.co_names, arguments, handlers]
    if isinstance(thing, type):
        return class_taken_apart(thing)
    if isinstance(thing, FunctionType):
        return function_taken_apart(thing)
    if isinstance(thing, MethodType):
        return "method", [thing.__func__, thing.__self__]
    if isinstance(thing, property):
        return "property", [thing.fget, thing.fset]
    if isinstance(thing, cached_property):
        return "cached property", [thing.func]
    if isinstance(thing, staticmethod | classmethod) or hasattr(type(thing), "cache_clear"):
        return type(thing).__name__, [thing.__wrapped__]
    return "object", [type(thing), *state_of(thing)]


def class_taken_apart(cls: type) -> tuple[str, list[Any]]:
    if not is_own_definition(cls):
        return f"class {cls.__module__}.{cls.__qualname__}", []
    members = [
        (name, member)
        for name, member in sorted(vars(cls).items())
        # Python keeps notes of its own under such names, and adds some later.
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        # Python 3.14 writes a function for the annotations, which reaches those notes too.
        if not name.startswith("__annotate")
    ]
    return f"class {cls.__name__}", [*cls.__bases__, *members]


def function_taken_apart(function: FunctionType) -> tuple[str, list[Any]]:
    if not is_own_definition(function):
        name = f"function {module_of(function)}.{function.__qualname__}"
        return name, list(enclosed_by(function).items())
    defaults = function.__defaults__, function.__kwdefaults__
    return "function", [function.__code__, defaults, *names_used_by(function).items()]


def state_of(thing: Any) -> list[Any]:
    """What a copy of the object would be made from. A file, a lock or a widget has nothing."""
    try:
        recipe = thing.__reduce_ex__(4)
    except Exception:  # whatever an object's own pickling raises
        return list(thing.items()) if isinstance(thing, Mapping) else []
    if isinstance(recipe, str):
        return [recipe]
    maker, arguments, state, items, pairs = [*recipe, None, None, None][:5]
    if isinstance(state, dict):  # a cache fills as the object is used
        state = {
            name: value
            for name, value in state.items()
            if not isinstance(getattr(type(thing), str(name), None), cached_property)
        }
    return [maker, arguments, state or None, list(items or ()), list(pairs or ())]


def enclosed_by(function: FunctionType) -> dict[str, Any]:
    """The variables that it takes from the function that made it."""
    enclosed = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            enclosed[name] = cell.cell_contents
    return enclosed


def nested_in(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of each class, function and comprehension inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_in(constant)


def names_used_by(function: FunctionType) -> dict[str, Any]:
    """The values from outside that it reads. Those of the user's modules are `module.name`."""
    used = enclosed_by(function)
    codes = list(nested_in(function.__code__))
    for instruction in (each for code in codes for each in dis.get_instructions(code)):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            used[name] = function.__globals__[name]
        elif instruction.opname == "IMPORT_NAME" and (module := own_import(name)):
            used[name] = module
    attributes = sorted({name for code in codes for name in code.co_names})
    unread = list(used.values())
    for module in unread:  # the list grows, as a package may hold modules
        if isinstance(module, ModuleType) and is_own_module(module.__name__):
            for attribute in filter(vars(module).__contains__, attributes):
                if (name := f"{module.__name__}.{attribute}") not in used:
                    used[name] = vars(module)[attribute]
                    unread.append(used[name])
    return used


def own_import(name: str) -> ModuleType | None:
    """The user's module that an import inside a function would load when the function runs."""
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(name.partition(".")[0])
        if spec and not is_installed(spec.origin) and is_own_module(name):
            return importlib.import_module(name)
    return None
