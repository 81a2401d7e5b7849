"""Compiling a kernel with numba. Importing numba is slow, so only modules of kernels import this one."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numba

_P = ParamSpec("_P")
_R = TypeVar("_R")


def kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Cached beside the source or in the user's cache folder. Where neither is writable, each process compiles it."""
    try:
        return numba.njit(cache=True)(function)
    except RuntimeError:
        return numba.njit(function)
