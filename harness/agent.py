"""The two-tool agent loop: `run_bash` until `submit_answer`."""

import json
from collections.abc import Sequence
from pathlib import Path

from finbench.core.hashing import digest
from finbench.core.numbers import read_number
from finbench.core.templates import Template
from finbench.harness.context import Context, Shell
from finbench.harness.models.chat import Message, Reply, Request, ToolCall, as_object
from finbench.harness.sandbox import CommandResult, Limits
from finbench.harness.trial import Ending, Json, Outcome

_PROMPTS = Path(__file__).with_name("prompts")
_SYSTEM = Template(_PROMPTS / "agent.md")
_NUDGE = Template(_PROMPTS / "nudge.md")
_TOOLS = (_PROMPTS / "tools.json").read_text(encoding="utf-8")
PROMPT_DIGEST = digest(_SYSTEM.digest, _NUDGE.digest, _TOOLS)

IDLE_TURNS = 3
"""A model that calls no tool so many turns in a row cannot be understood, and more turns would only cost money."""


async def solve(context: Context, task: str, names: Sequence[str], data: Path, limits: Limits, steps: int) -> Ending:
    """Let the model work on `task` for at most `steps` turns. Its answer should have a number for each of `names`."""
    messages: list[Message] = [
        {"role": "system", "content": _SYSTEM.render(limits=limits, steps=steps)},
        {"role": "user", "content": task},
    ]
    tools = _tools(names)
    idle = 0
    async with context.shell(data, limits) as shell:
        for _ in range(steps):
            reply = await context.ask(Request(tuple(messages), tools))
            if reply.failure:
                return reply.failure
            messages.append(_echo(reply))
            for call in reply.tool_calls:
                result = await _use(call, shell)
                if isinstance(result, Ending):
                    return result
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
            idle = 0 if reply.tool_calls else idle + 1
            if idle == IDLE_TURNS:
                return Ending(Outcome.UNPARSABLE, detail=f"called no tool in {IDLE_TURNS} turns in a row")
            if idle:
                messages.append({"role": "user", "content": _NUDGE.render()})
    return Ending(Outcome.STEP_LIMIT, detail=f"submitted no answer in {steps} steps")


def _tools(names: Sequence[str]) -> list[Json]:
    tools = json.loads(_TOOLS)
    # Some providers drop the fields of an object that its schema does not list.
    answer = tools[1]["function"]["parameters"]["properties"]["answer"]
    answer["properties"] = {name: {"type": "number"} for name in names}
    return tools


def _echo(reply: Reply) -> Message:
    """A reply goes back as it came, since providers sign them. Only an empty one, which they refuse, does not."""
    return reply.message if reply.tool_calls or reply.text.strip() else {"role": "assistant", "content": "(nothing)"}


async def _use(call: ToolCall, shell: Shell) -> str | Ending:
    """The tool's result. A call that makes no sense gets an error that the model can act on."""
    arguments = call.fields
    if call.name not in ("run_bash", "submit_answer"):
        return "Error: the only tools are run_bash and submit_answer."
    if arguments is None:
        return "Error: the arguments are not a JSON object."
    if call.name == "submit_answer":
        return _submit(arguments.get("answer", arguments))
    if not isinstance(arguments.get("command"), str):
        return 'Error: run_bash takes {"command": "..."}.'
    return _describe(await shell(arguments["command"]))


def _submit(written: object) -> str | Ending:
    answer = as_object(written)
    if not answer:
        return 'Error: submit_answer takes {"answer": {"name": number, ...}}.'
    numbers = {name: read_number(value) for name, value in answer.items()}
    if unread := [name for name, number in numbers.items() if number is None]:
        return f"Error: not submitted, because these are not plain finite numbers: {', '.join(unread)[:500]}."
    return Ending(Outcome.ANSWERED, numbers)


def _describe(result: CommandResult) -> str:
    limit = f"; stopped at the {result.limit} limit" if result.limit else ""
    return f"{result.output.rstrip()}\n[exit code {result.exit_code}{limit}]".lstrip("\n")
