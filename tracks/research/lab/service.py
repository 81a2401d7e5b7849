"""The host's side of `lab`. A trial's research state is its journalled experiments, applied in order."""

import json
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from pathlib import Path

from finbench.harness.context import Context, Shell
from finbench.harness.sandbox import CommandResult, Limits
from finbench.harness.trial import Json
from finbench.tracks.research.lab.commands import Call, Command, FileNeeded, HelpText, LabError, make_parser
from finbench.tracks.research.lab.experiments import Experiment

MAX_ARGUMENTS = 2000
MAX_ARGUMENT_CHARACTERS = 100_000
MAX_FILES = 100
_CLIENT = "#!/usr/bin/env python3\n" + Path(__file__).with_name("client.py").read_text(encoding="utf-8")


class Lab:
    """`on_experiment` hears of every experiment once, in order, be it new, replayed or `inherited` from a `state`."""

    def __init__(
        self,
        context: Context,
        commands: Sequence[Command],
        on_experiment: Callable[[Experiment], None] = lambda _: None,
        inherited: Sequence[Json] = (),
    ) -> None:
        self.experiments: list[Experiment] = []
        self._context = context
        self._commands = {command.name: command for command in commands}
        self._parser = make_parser(commands)
        self._on_experiment = on_experiment
        self._recorded = deque(context.recorded_experiments())
        self._repeated: set[int] = set()
        for body in inherited:
            self._apply(body)
        self._inherited = len(inherited)

    def state(self) -> list[Json]:
        """For a checkpoint."""
        return [asdict(experiment) for experiment in self.experiments]

    @asynccontextmanager
    async def shell(self, data: Path, limits: Limits, beside: Mapping[str, str] | None = None) -> AsyncIterator[Shell]:
        """The trial's sandbox, with `lab` on its PATH, and some read-only files `beside` it."""
        async with self._context.shell(data, limits, self._serve, {**(beside or {}), "lab": _CLIENT}) as shell:

            async def run(command: str) -> CommandResult:
                result = await shell(command)
                self._catch_up()
                return result

            yield run

    async def _serve(self, request: Json) -> Json:
        try:
            return await self._answer(*_checked(request))
        except FileNeeded as needed:
            return {"need": str(needed)}
        except HelpText as text:
            return {"output": str(text), "exit_code": 0}
        except LabError as error:
            return {"error": str(error)}

    async def _answer(self, argv: list[str], files: dict[str, str]) -> Json:
        arguments = self._parser.parse_args(argv or ["--help"])
        if done := self._done_before(argv, files):
            return {"output": done.output, "exit_code": done.exit_code}
        call = Call(arguments, len(self.experiments) + 1, files)
        result = await self._commands[arguments.subcommand].run(call)
        if result.record is not None and self._recorded and not self._context.rebuilding:
            self._catch_up()  # An interrupted command has gone another way this time. What it did still happened.
            return await self._answer(argv, files)
        if result.record is not None and not self._context.rebuilding:
            fields = (result.record, result.output, result.exit_code, result.cpu_seconds)
            # Through JSON, so that a new experiment is exactly what its replay will be.
            text = json.dumps(
                asdict(Experiment(call.number, arguments.subcommand, argv, call.files_read, *fields)), allow_nan=False
            )
            self._context.log_experiment(json.loads(text))
            self._apply(json.loads(text))
        return {"output": result.output, "exit_code": result.exit_code}

    def _done_before(self, argv: list[str], files: dict[str, str]) -> Experiment | None:
        """A command that was interrupted runs again, as do all of them if the scratch folder was lost."""
        if self._context.rebuilding:
            for experiment in self.experiments[self._inherited :]:
                if experiment.number not in self._repeated and _repeats(experiment, argv, files):
                    self._repeated.add(experiment.number)
                    return experiment
            return None
        if self._recorded and _repeats(Experiment(**self._recorded[0].body), argv, files):
            return self._apply(self._recorded.popleft().body)
        return None

    def _catch_up(self) -> None:
        while self._recorded and self._recorded[0].position <= self._context.position:
            self._apply(self._recorded.popleft().body)

    def _apply(self, body: Json) -> Experiment:
        experiment = Experiment(**body)
        self.experiments.append(experiment)
        self._on_experiment(experiment)
        return experiment


def _repeats(experiment: Experiment, argv: list[str], files: dict[str, str]) -> bool:
    if experiment.argv != argv:
        return False
    for name in experiment.files:
        if name not in files:
            raise FileNeeded(name)
    return all(files[name] == text for name, text in experiment.files.items())


def _checked(request: Json) -> tuple[list[str], dict[str, str]]:
    argv, files = request.get("argv"), request.get("files", {})
    if not (isinstance(argv, list) and isinstance(files, dict)) or not all(
        isinstance(text, str) for text in (*argv, *files.values())
    ):
        raise LabError('a request is {"argv": [text, ...], "files": {name: text}}')
    if len(argv) > MAX_ARGUMENTS or sum(map(len, argv)) > MAX_ARGUMENT_CHARACTERS or len(files) > MAX_FILES:
        limits = f"{MAX_ARGUMENTS:,} arguments, {MAX_ARGUMENT_CHARACTERS:,} characters of them, and {MAX_FILES} files"
        raise LabError(f"a request may have at most {limits}")
    return argv, files
