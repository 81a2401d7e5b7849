"""One private instance of a task: its data, its sheet, and the truth that the solver never sees."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from finbench.core.errors import InputError
from finbench.core.files import write_json
from finbench.core.hashing import seed_from
from finbench.core.templates import Template
from finbench.graders.bands import Band, Grade, grade
from finbench.harness.sandbox import library_versions

if TYPE_CHECKING:
    from finbench.tracks.execution.task import Task

MOST_DRAWS = 20
CLOSING = Template(Path(__file__).with_name("closing.md"))


@dataclass(frozen=True)
class AnswerKey:
    bands: tuple[Band, ...]
    truth: dict[str, float]
    mistakes: dict[str, dict[str, float]]
    """The answer that each known mistake leads to."""

    @classmethod
    def load(cls, path: Path) -> "AnswerKey":
        try:
            saved = json.loads(path.read_bytes())
            return cls(tuple(Band(**band) for band in saved["bands"]), saved["truth"], saved["mistakes"])
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{path}: the task's answer key is missing or damaged") from None

    def grade(self, answer: dict[str, float]) -> Grade:
        return grade(answer, self.truth, self.bands)

    def mistake_in(self, answer: dict[str, float]) -> str | None:
        """The known mistake that explains every number of a wrong answer."""
        if self.grade(answer).perfect:
            return None
        return next((name for name, wrong in self.mistakes.items() if grade(answer, wrong, self.bands).perfect), None)


def make_instance(task: "Task", source: Any, secret: str, number: int, folder: Path) -> None:
    """Write `task.md`, `data/` and `key.json` into `folder`, whole or not at all."""
    partial = folder.with_name(f".{folder.name}.partial")
    for draw in range(MOST_DRAWS):
        shutil.rmtree(partial, ignore_errors=True)
        data = partial / "data"
        data.mkdir(parents=True)
        parameters = task.draw(np.random.default_rng(seed_from(secret, task.name, number, draw)), source, data)
        answers = {mistake: task.solve(data, parameters, mistake) for mistake in (None, *task.mistakes)}
        if not np.isfinite([list(answer.values()) for answer in answers.values()]).all():
            flaw = "its statistics are undefined"
            continue
        key = AnswerKey(task.bands, answers[None], {mistake: answers[mistake] for mistake in task.mistakes})
        # An instance that a known mistake passes could not tell right from wrong.
        if blunt := [mistake for mistake, wrong in key.mistakes.items() if key.grade(wrong).perfect]:
            flaw = f"the mistake '{blunt[0]}' passes"
            continue
        sheet = task.sheet.render(**parameters, parameters=json.dumps(parameters), simulated=source is None)
        wider = [band for band in task.bands if band.strict != Band.strict]
        closing = CLOSING.render(libraries=library_versions(), wider=wider)
        (partial / "task.md").write_text(
            f"# Task {task.name}: {task.title}\n\n{sheet}\n\n{closing}\n", encoding="utf-8"
        )
        write_json(partial / "key.json", asdict(key))
        partial.rename(folder)
        return
    shutil.rmtree(partial)
    raise InputError(
        f"{task.name}: no fair instance in {MOST_DRAWS} draws ({flaw}); give more data, or none to simulate"
    )
