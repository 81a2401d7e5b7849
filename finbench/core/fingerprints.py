"""Hashes of a function's code and of what it uses, to tell when it has changed. Nothing is pickled."""

import dis
import functools
import hashlib
import os
import re
import sys
import sysconfig
import types
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from typing import Any

from finbench.core.hashing import digest

_DEEPEST = 12
"""Objects within objects. Anything deeper counts by its type alone."""
_PLAIN = (str, bytes, bytearray, Number, date, time, timedelta, Enum, range, type(None))
_ADDRESS = "_stop_words_id"
"""scikit-learn's vectorisers keep a memory address under this name, which differs in every process."""
_LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")})


def fingerprint(function: object) -> dict[str, str]:
    """By name: its code, its defaults, and the variables, attributes and helpers that it reaches."""
    walk = _Walk()
    walk.parts["its code"] = walk.of(function, "", 0)
    return {name: value[:16] for name, value in walk.parts.items()}


class _Walk:
    def __init__(self) -> None:
        self.parts: dict[str, str] = {}
        self._seen: dict[int, tuple[object, str]] = {}

    def of(self, value: Any, name: str | None, depth: int) -> str:
        """What has a `name` is split into parts, so that a counter on an object does not hide its other settings."""
        if isinstance(value, _PLAIN):
            return digest(repr(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "itself"  # Holding the value keeps its id from being used again.
            content = None if depth > _DEEPEST else self._content(value, name, depth + 1)
            self._seen[id(value)] = value, digest(type(value).__qualname__, content)
        return self._seen[id(value)][1]

    def _part(self, name: str, value: object, depth: int) -> None:
        while name in self.parts:
            name += "'"
        self.parts[name] = ""
        self.parts[name] = self.of(value, name, depth)

    def _content(self, value: Any, name: str | None, depth: int) -> object:
        def each(items: Any) -> list[str]:
            return [self.of(item, None, depth) for item in items]

        if isinstance(value, types.CodeType):
            # Neither lines nor file names: a comment, or running a notebook's cell again, changes nothing.
            return value.co_code.hex(), value.co_names, value.co_exceptiontable.hex(), each(value.co_consts)
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.MethodType):
            return self.of(value.__func__, None, depth), self.of(value.__self__, name or "self", depth)
        if isinstance(value, functools.partial):
            for argument, bound in (*enumerate(value.args, 1), *value.keywords.items()):
                self._part(f"the argument {argument}", bound, depth)
            return self.of(value.func, name, depth)
        if isinstance(value, property | functools.cached_property | staticmethod | classmethod):
            return each(getattr(value, attribute, None) for attribute in ("fget", "func", "__func__"))
        if isinstance(value, types.ModuleType | types.BuiltinFunctionType):
            return value.__name__, each([getattr(value, "__self__", None)])
        if isinstance(value, type):
            return self._class(value, depth)
        if isinstance(value, re.Pattern):
            return repr(value.pattern), value.flags
        if isinstance(value, os.PathLike):
            return repr(os.fspath(value))
        if isinstance(value, dict | types.MappingProxyType):
            return each(item for pair in list(value.items()) for item in pair)
        if isinstance(value, list | tuple | deque):
            return each(list(value))
        if isinstance(value, set | frozenset):
            return sorted(each(list(value)))
        return self._object(value, name, depth)

    def _function(self, function: types.FunctionType) -> object:
        code, is_own = function.__code__, _is_own(function.__globals__)
        used = {}
        for variable, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                used[variable] = cell.cell_contents
        if is_own:
            steps = list(_instructions(code))
            loaded = (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
            used |= {name: function.__globals__[name] for name in loaded if name in function.__globals__}
            attributes = sorted({step.argval for step in steps if step.opname in ("LOAD_ATTR", "LOAD_METHOD")})
            for name, module in list(used.items()):
                if isinstance(module, types.ModuleType) and _is_own(vars(module)):
                    used |= {f"{name}.{key}": vars(module)[key] for key in attributes if key in vars(module)}
            arguments = reversed(code.co_varnames[: code.co_argcount])
            defaults = dict(zip(arguments, reversed(function.__defaults__ or ()), strict=False))
            used |= {f"the default of {k}": v for k, v in (defaults | (function.__kwdefaults__ or {})).items()}
        for name, value in used.items():
            self._part(name, value, 0)
        return self.of(code, None, 0) if is_own else function.__qualname__

    def _class(self, kind: type, depth: int) -> object:
        module = sys.modules.get(kind.__module__)
        if module and not _is_own(vars(module)):
            return kind.__module__, kind.__qualname__
        for name, member in list(vars(kind).items()):
            if not name.startswith("__") or isinstance(member, types.FunctionType):
                self._part(f"{kind.__name__}.{name}", member, depth)
        return self.of(kind.__bases__, None, depth)

    def _object(self, value: Any, name: str | None, depth: int) -> object:
        kind = type(value)
        package = kind.__module__.partition(".")[0]
        if package == "pandas" and hasattr(kind, "to_numpy"):
            columns = [column for _, column in value.items()] if value.ndim == 2 else [value]
            labels = [getattr(value, axis, None) for axis in ("index", "columns")]
            return self.of([*labels, *(column.to_numpy() for column in columns)], None, depth)
        if hasattr(kind, "__array__"):
            with suppress(TypeError, ValueError, RuntimeError):  # A tensor on a GPU, say, counts by its attributes.
                array = value.__array__()
                if array.dtype.hasobject:
                    return self.of(array.tolist(), None, depth)
                return str(array.dtype), array.shape, hashlib.sha256(array.tobytes()).hexdigest()
        if package in sys.stdlib_module_names and not isinstance(value, types.SimpleNamespace):
            # Locks, loggers and connections hold nothing that shapes an answer. A cache holds its function.
            return self.of(getattr(value, "__wrapped__", None), None, depth)
        state = getattr(value, "__dict__", None)
        if state is None:
            with suppress(TypeError, RuntimeError, NotImplementedError):  # It has state that it will not show.
                state = value.__reduce_ex__(2)[1:3]
        if isinstance(state, Mapping) and _ADDRESS in state:
            state = {attribute: held for attribute, held in state.items() if attribute != _ADDRESS}
        if name is not None and isinstance(state, Mapping):
            for attribute, held in list(state.items()):
                self._part(f"{name or 'self'}.{attribute}", held, depth)
            state = None
        elif name == "":
            self._part("self", state, depth)
            state = None
        return self.of(kind, None, depth), self.of(state, None, depth)


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _is_own(namespace: Mapping[str, Any]) -> bool:
    """Whether a module is the user's. An installed library's code counts by its name."""
    package = str(namespace.get("__name__")).partition(".")[0]
    is_installed = str(namespace.get("__file__")).startswith(_LIBRARIES) and package != "__main__"
    return not (is_installed or package == "finbench" or package in sys.stdlib_module_names)
