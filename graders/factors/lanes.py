"""Four float64 values that a kernel treats as one, so that running sums stay in the processor's vector registers.

Left to itself, the compiler vectorises only loops over arrays, which keep every sum in memory at twice the cost. These
functions work only inside kernels. Arrays must be contiguous, are indexed by flat position, and have no bounds checks.
numba's cache does not notice a change to this file: touch the kernels' files too.
"""

import operator
from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4
_VECTOR, _BITS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_INT = ir.IntType(32)
COUNT_FROM = 2.0**52
"""Adding 1 to the bits of this number adds 1 to its value, which lets `count_halves` use integer instructions."""


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _widened(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """A plain number stands for itself in every lane."""
    found = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != _LANES:
            one = builder.insert_element(
                _VECTOR(ir.Undefined), context.cast(builder, value, kind, types.float64), _INT(0)
            )
            value = builder.shuffle_vector(one, one, ir.VectorType(_INT, LANES)([0] * LANES))
        found.append(value)
    return found


def _lanewise(kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_widened(context, builder, signature.args, values))

    return _LANES(*kinds), generate


def _call(builder: Any, name: str, returns: Any, *values: Any) -> Any:
    signature = ir.FunctionType(returns, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _at_address(returns: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = context.make_array(kinds[0])(context, builder, values[0]).data
        result = emit(builder, builder.bitcast(builder.gep(start, [values[1]]), _VECTOR.as_pointer()), *values[2:])
        return context.get_dummy_value() if returns == types.void else result

    contiguous = isinstance(kinds[0], types.Array) and kinds[0].layout == "C" and kinds[0].dtype == types.float64
    return (returns(kinds[0], types.intp, *kinds[2:]), generate) if contiguous else None


def _compiled(function: Callable[..., Any]) -> Any:
    return intrinsic(function)


@_compiled
def load(_: Any, array: Any, at: Any) -> Any:
    return _at_address(_LANES, (array, at), lambda builder, address: builder.load(address, align=8, typ=_VECTOR))


@_compiled
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    return _at_address(types.void, (array, at, _LANES), lambda builder, to, lanes: builder.store(lanes, to, align=8))


@_compiled
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """A hint that the position is soon needed. It may lie outside the array."""

    def emit(builder: Any, address: Any) -> Any:
        pointer = builder.bitcast(address, cgutils.voidptr_t)
        return _call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, _INT(0), _INT(2), _INT(1))

    return _at_address(types.void, (array, at), emit)


@_compiled
def all_lanes(_: Any, number: Any) -> Any:
    return _lanewise((number,), lambda builder, lanes: lanes)


@_compiled
def sqrt(_: Any, x: Any) -> Any:
    return _lanewise((x,), lambda builder, *values: _call(builder, f"llvm.sqrt.v{LANES}f64", _VECTOR, *values))


@_compiled
def fused_multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return _lanewise((a, b, c), lambda builder, *values: _call(builder, f"llvm.fma.v{LANES}f64", _VECTOR, *values))


@_compiled
def if_below(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, and `otherwise` elsewhere, as where either is NaN."""
    return _lanewise(
        (a, b, then, otherwise),
        lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered("<", a, b), *choices),
    )


@_compiled
def size(_: Any, x: Any) -> Any:
    return _lanewise((x,), lambda builder, *values: _call(builder, f"llvm.fabs.v{LANES}f64", _VECTOR, *values))


@_compiled
def count_halves(_: Any, count: Any, a: Any, b: Any) -> Any:
    """Add 2 where a < b, and 1 where they are equal, to a count that began at `COUNT_FROM` or just above."""

    def emit(builder: Any, count: Any, a: Any, b: Any) -> Any:
        below, no_higher = (builder.sext(builder.fcmp_ordered(test, a, b), _BITS) for test in ("<", "<="))
        return builder.bitcast(builder.sub(builder.bitcast(count, _BITS), builder.add(below, no_higher)), _VECTOR)

    return _lanewise((count, a, b), emit)


def _define(function: Callable[[Any, Any], Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    _, generate = _lanewise((), lambda builder, a, b: getattr(builder, instruction)(a, b))
    for kinds in product((_Lanes, types.Number), repeat=2):
        if _Lanes in kinds:
            lower_builtin(function, *kinds)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction)
