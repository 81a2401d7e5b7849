"""t6: machine-learning asset pricing, after Gu, Kelly and Xiu (2020)."""

from pathlib import Path

from finbench.graders.bands import Band
from finbench.tracks.execution.t6 import instance, reference, source
from finbench.tracks.execution.t6.mistakes import Mistake
from finbench.tracks.execution.t6.models import MODELS
from finbench.tracks.execution.t6.sizes import Options
from finbench.tracks.execution.task import Task

TASK = Task(
    name="t6",
    title="Machine-learning asset pricing",
    folder=Path(__file__).parent,
    bands=(
        Band("test_months", is_count=True),
        Band("test_rows", is_count=True),
        *(Band(f"{model}_{statistic}", floor=0.0005) for model in MODELS for statistic in ("r2_pct", "sharpe")),
    ),
    read=source.read,
    draw=instance.draw,
    solve=reference.solve,
    solve_all=reference.solve_all,
    mistakes=tuple(Mistake),
    data_dependent=(
        Mistake.RAW_RETURNS,
        Mistake.MISSING_LOWEST,
        Mistake.ROLLING_WINDOW,
        Mistake.NO_REFIT,
    ),
    slip={"validation_years": 1},
    files=lambda inputs: inputs.data,
    defaults=Options(),
)
