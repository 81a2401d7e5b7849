"""The execution tasks, after FinAgentBench's track A."""

from finbench.tracks.execution import t1

TASKS = (t1.TASK,)
