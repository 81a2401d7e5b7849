"""The Python API, thin over finbench.runs. Users reach these names as `finbench.run` and so on."""

from finbench.api.factors import factor, factor_values
from finbench.api.models import FunctionModel, Model
from finbench.api.own_tracks import ExecutionTrack, Statistic, TextTrack, register
from finbench.api.results import Run, audit, daily_pnl, grade, load, pnl, route, score
from finbench.api.running import UnfinishedWarning, run
from finbench.core.errors import FinbenchError, InputError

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
