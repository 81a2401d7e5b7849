"""How wide t6's bands for seeded statistics are, and how often a correct study that differs harmlessly is inside them.

uv run python benchmarks/t6_bands.py [INSTANCES]
"""

import json
import re
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from finbench.tracks.execution.instance import AnswerKey, make_instance
from finbench.tracks.execution.t6 import TASK
from finbench.tracks.execution.t6.models import SEEDED, Settings
from finbench.tracks.execution.t6.panel import Panel
from finbench.tracks.execution.t6.reference import statistics
from finbench.tracks.execution.t6.sample import make_sample
from finbench.tracks.execution.t6.study import forecast

OTHER_SEEDS = 4

rows, seconds = [], []
for number in range(int(sys.argv[1]) if sys.argv[1:] else 5):
    with tempfile.TemporaryDirectory() as scratch:
        folder, started = Path(scratch) / "instance", time.process_time()
        make_instance(TASK, None, "benchmark", number, folder)
        seconds.append(time.process_time() - started)
        key, sample = AnswerKey.load(folder / "key.json"), make_sample(Panel.read(folder / "data"))
        settings = Settings(**json.loads(re.findall(r"```json\n(.*?)```", (folder / "task.md").read_text(), re.S)[0]))
    studies = [("32-bit features", replace(sample, features=sample.features.astype(np.float32)), settings)]
    for step in range(OTHER_SEEDS):
        studies.append(("another seed", sample, settings.model_copy(update={"seed": settings.seed + 100 + step})))
    for change, features, chosen in studies:
        marks = key.grade(statistics(forecast(features, chosen, SEEDED))).marks
        rows += [
            {"change": change, "statistic": mark.name, "inside": mark.strict, "width": band.floor / abs(mark.truth)}
            for mark, band in zip(marks, key.bands, strict=True)
            if mark.name.startswith(SEEDED)
        ]
table = pd.DataFrame(rows)
print(f"making an instance: median {np.median(seconds):.1f} CPU s, most {max(seconds):.1f}")
print(table.groupby("statistic")["width"].agg(["min", "median", "max"]).round(2))
print(table.groupby("change")["inside"].agg(["sum", "count"]))
