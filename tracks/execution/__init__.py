"""Replicating a study from its task sheet, in the sandbox. Each task is one folder."""
