"""The arms of the experiment, and how its trials are named."""

import re
from pathlib import Path

from finbench.core.templates import Template

FIXED, EVOLVING, ACCUMULATED, INITIAL = "fixed", "evolving", "accumulated", "initial"
TRUNKS, BRANCHES = (FIXED, EVOLVING), (ACCUMULATED, INITIAL)
BASELINE = "builtin/random-search"
SHEET = Template(Path(__file__).with_name("sheet.md"))


def branch_item(parent_seed: int, mark: int) -> str:
    return f"seed{parent_seed}@{mark}%"


def branch_origin(item: str) -> tuple[int, int]:
    """The parent's seed and the checkpoint."""
    seed, mark = re.findall(r"\d+", item)
    return int(seed), int(mark)
