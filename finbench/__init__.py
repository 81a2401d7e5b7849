"""finbench: which language model can do financial work, and at what price?

The names in `__all__` are the whole Python API (see docs/python-api.md). They load when first used.
"""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

# No name here may be that of a subpackage, which would replace it on being imported.
__all__ = [
    "ExecutionTrack",
    "FinbenchError",
    "FunctionModel",
    "InputError",
    "Model",
    "Run",
    "Statistic",
    "TextTrack",
    "UnfinishedWarning",
    "audit",
    "daily_pnl",
    "factor",
    "factor_values",
    "grade",
    "load",
    "pnl",
    "register",
    "route",
    "run",
    "score",
]

if TYPE_CHECKING:
    from finbench.api import (
        ExecutionTrack,
        FinbenchError,
        FunctionModel,
        InputError,
        Model,
        Run,
        Statistic,
        TextTrack,
        UnfinishedWarning,
        audit,
        daily_pnl,
        factor,
        factor_values,
        grade,
        load,
        pnl,
        register,
        route,
        run,
        score,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'finbench' has no attribute {name!r}")
        from finbench import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
