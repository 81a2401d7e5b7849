"""A user's Python function as a model: the prompt as text in, and text, a dict or a number out."""

import asyncio
import inspect
import json
import os
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

from finbench.core.errors import raised
from finbench.core.templates import Template
from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import (
    Fault,
    Message,
    Model,
    Remedy,
    Reply,
    Request,
    as_object,
    message_text,
    tool_call,
)

_HOW_TO_ACT = Template(Path(__file__).parents[1] / "prompts" / "function.md")
_SECRET = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_SHORTEST_SECRET = 8


class UserFunction(Model):
    def __init__(
        self,
        card: ModelCard,
        function: Callable[[str], Any],
        parts: Callable[[], dict[str, str]],
        cost_usd: float | None,
        threads: int,
        accept_changes: bool,
    ) -> None:
        super().__init__(card)
        self.parts = parts
        """Takes the function's fingerprint anew."""
        self.cost_usd = cost_usd
        self.accept_changes = accept_changes
        self._function = function
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.most_at_once = None if self._is_async else threads
        self._threads = ThreadPoolExecutor(threads, "finbench-function")

    async def reply(self, request: Request) -> Reply:
        prompt = prompt_text(request)
        try:
            if self._is_async:
                said = self._function(prompt)
            else:
                said = await asyncio.get_running_loop().run_in_executor(self._threads, self._call, prompt)
            if inspect.isawaitable(said):
                said = await said
        except BaseException as error:  # Even SystemExit is only this call's failure.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._fault(
                f"the function {raised(error.__cause__ if type(error) is _Stopped else error)}"
            ) from error
        try:
            return Reply(_message(said, request), billed_usd=self.cost_usd)
        except (TypeError, ValueError, RecursionError, OverflowError):
            returned = f"the function returned a {type(said).__name__}"
            raise self._fault(
                f"{returned}; return text, a number, a dict of those, or None to give no answer"
            ) from None

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _call(self, prompt: str) -> object:
        try:
            return self._function(prompt)
        except StopIteration as error:  # A future cannot carry this one, and would never finish.
            raise _Stopped from error

    def _fault(self, detail: str) -> Fault:
        """It is in no score, and the trial is played again when the run resumes."""
        for name, value in os.environ.items():
            if _SECRET.search(name) and len(value) >= _SHORTEST_SECRET:
                detail = detail.replace(value, f"[{name}]")
        return Fault(detail[:2000], Remedy.GIVE_UP, billed_usd=self.cost_usd)


class _Stopped(Exception):
    pass


def prompt_text(request: Request) -> str:
    """A single question as it is, and a conversation with each turn under its role."""
    if len(request.messages) == 1 and not request.tools:
        return message_text(request.messages[0])
    turns: list[str] = []
    for message in request.messages:
        calls = [str(call.arguments) for call in Reply(message).tool_calls]
        told = [_HOW_TO_ACT.render()] if request.tools and not turns else []
        turns.append("\n".join(filter(None, [f"[{message['role']}]", message_text(message), *calls, *told])))
    return "\n\n".join(turns)


def _message(said: object, request: Request) -> Message:
    if isinstance(said, Real | Decimal) and not isinstance(said, bool):
        said = {_first_field(request): float(said)}
    if isinstance(said, Mapping):
        said = json.dumps(dict(said), default=_plain)
    if not isinstance(said, str | None):
        raise TypeError
    fields = as_object(re.sub(r"^```\w*|```$", "", said.strip())) if request.tools and said else None
    if not fields:
        return {"role": "assistant", "content": said or ""}
    if "command" in fields:
        return tool_call("run_bash", {"command": fields["command"]})
    return tool_call("submit_answer", {"answer": fields["answer"] if set(fields) == {"answer"} else fields})


def _first_field(request: Request) -> str:
    """What a bare number stands for: a forecast, or a task's first statistic."""
    schema = request.tools[-1]["function"]["parameters"]["properties"]["answer"] if request.tools else request.schema
    return next(iter((schema or {}).get("properties", ())), "value")


def _plain(value: Any) -> object:
    """NumPy's scalars, and decimals."""
    if isinstance(value, Real | Decimal):
        return float(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError
