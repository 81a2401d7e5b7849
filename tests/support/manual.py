"""The manual's own examples, for tests to run."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(block):
    return [shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines()]
