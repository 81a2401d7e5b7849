"""The execution tasks, after FinAgentBench's track A."""

from finbench.tracks.execution import t1, t2, t3, t4, t6

TASKS = (t1.TASK, t2.TASK, t3.TASK, t4.TASK, t6.TASK)
