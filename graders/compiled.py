"""Compiling a kernel with numba. Importing numba is slow, so only modules of kernels import this one."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numba

_P = ParamSpec("_P")
_R = TypeVar("_R")


def kernel(function: Callable[_P, _R], **options: Any) -> Callable[_P, _R]:
    """Cached beside the source or in the user's cache folder. Where neither is writable, each process compiles it."""
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        return numba.njit(**options)(function)


def vector_kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Runs beside other threads, and divides by zero as numpy does, without which no division is vectorised."""
    return kernel(function, nogil=True, error_model="numpy")


def summing_kernel(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """A vector kernel whose sums may be regrouped. The grouping is fixed for a given processor."""
    return kernel(function, nogil=True, error_model="numpy", fastmath={"reassoc"})
