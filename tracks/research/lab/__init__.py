"""The `lab` command of the research tracks: a client in the sandbox, and a service that journals outside it."""

from finbench.tracks.research.lab.commands import Call, Command, LabError, Result
from finbench.tracks.research.lab.experiments import Experiment, read_experiments
from finbench.tracks.research.lab.service import Lab

__all__ = ["Call", "Command", "Experiment", "Lab", "LabError", "Result", "read_experiments"]
