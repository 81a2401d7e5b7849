"""The few Linux calls that Python does not wrap."""

import ctypes
import os


def call(function: str, *arguments: int | bytes) -> int:
    words = [ctypes.c_ulong(each) if isinstance(each, int) else each for each in arguments]
    result = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def prctl(option: int, second: int = 0, third: int | bytes = 0) -> None:
    call("prctl", option, second, third, 0, 0)
