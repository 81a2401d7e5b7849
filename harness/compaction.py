"""Keeps a long conversation within the model's context, by replacing its past with the model's own notes."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from finbench.core.hashing import digest
from finbench.core.templates import Template
from finbench.harness.context import Context
from finbench.harness.models.chat import Message, Reply, Request, message_text
from finbench.harness.trial import Json

_PROMPTS = Path(__file__).with_name("prompts")
_COMPACT, _RESUME, _CUT_SHORT = (Template(_PROMPTS / f"{name}.md") for name in ("compact", "resume", "cut_short"))
PROMPT_DIGEST = digest(_COMPACT.digest, _RESUME.digest, _CUT_SHORT.digest)

DEFAULT_TOKENS = 100_000
_CHARACTERS_PER_TOKEN = 3
"""Code and figures take more tokens than prose, which has about four characters to one."""
_OPENING = 2
"""The system prompt and the task, which always stay."""
_NOTES_HEAD = _RESUME.render(briefing="")


def asks_for_notes(request: Request) -> bool:
    """Lets a scripted model tell a compaction from a step."""
    return _COMPACT.render(words=0)[:60] in message_text(request.messages[-1])


class Compactor:
    """Compacts past `tokens`, past 80% of the room that the model's card leaves, or when the provider refuses.

    `briefing` is the track's own account of where things stand, which follows the notes. It must be short, and must
    depend only on what is journalled.
    """

    cut_short = _CUT_SHORT.render()

    def __init__(self, tokens: int = DEFAULT_TOKENS, briefing: Callable[[], str] = str) -> None:
        self._most_tokens = tokens
        self._briefing = briefing
        self._window: int | None = None

    async def ask(self, context: Context, messages: list[Message], tools: Sequence[Json]) -> Reply:
        """The model's next reply. `messages` is compacted in place if it has to be."""
        window = self._window = self._window or await self._first_window(context)
        if _tokens(messages) > window and len(_turns(messages)) > 1:
            await self._compact(context, messages, tools, keep_tokens=window // 4)
        keep_tokens = window
        while (reply := await context.ask(Request(tuple(messages), tools))).finish_reason == "too_long":
            if not _turns(messages):
                break
            # The provider has shown where its limit lies. A second refusal drops the latest turns too.
            self._window = min(self._window, _tokens(messages) * 3 // 4)
            await self._compact(context, messages, tools, keep_tokens=min(keep_tokens, self._window // 4))
            keep_tokens = 0
        return reply

    async def _first_window(self, context: Context) -> int:
        async def choose() -> Json:
            card = context.card
            room = (card.context_tokens - card.output_cap) * 4 // 5 if card.context_tokens else self._most_tokens
            return {"tokens": max(1, min(room, self._most_tokens))}

        # Journalled, since a card may change between sittings and replay needs the same conversation.
        return (await context.once("compaction window", choose))["tokens"]

    async def _compact(
        self, context: Context, messages: list[Message], tools: Sequence[Json], keep_tokens: int
    ) -> None:
        turns = _turns(messages)
        head = messages[: len(messages) - sum(map(len, turns))]
        notes = await self._notes(context, head, turns, tools)
        kept: list[Message] = []
        for turn in reversed(turns[1:]):
            if _tokens([*turn, *kept]) > keep_tokens:
                break
            kept = [*turn, *kept]
        if not notes:  # Those of an earlier compaction are better than none.
            notes = _earlier_notes(head)
        summary = _RESUME.render(briefing=self._briefing())
        messages[_OPENING:] = [{"role": "assistant", "content": notes or "(no notes)"}]
        messages += [{"role": "user", "content": summary}, *kept]

    async def _notes(
        self, context: Context, head: list[Message], turns: list[list[Message]], tools: Sequence[Json]
    ) -> str:
        assert self._window
        words = max(50, min(1000, self._window // 20))
        while turns:
            *before, last = head + [message for turn in turns for message in turn]
            asking = last | {"content": f"{message_text(last)}\n\n{_COMPACT.render(words=words)}"}
            # Providers refuse earlier tool calls unless the tools are declared.
            reply = await context.ask(Request((*before, asking), tools))
            if reply.finish_reason != "too_long":
                return reply.text.strip()[: 10 * words]
            turns = turns[(len(turns) + 1) // 2 :]
        return ""


def _is_compacted(messages: Sequence[Message]) -> bool:
    return len(messages) > _OPENING + 1 and message_text(messages[_OPENING + 1]).startswith(_NOTES_HEAD)


def _earlier_notes(head: Sequence[Message]) -> str:
    return message_text(head[_OPENING]) if _is_compacted(head) else ""


def _turns(messages: Sequence[Message]) -> list[list[Message]]:
    """Each reply since the last compaction with what answered it. A call and its result must never be parted."""
    turns: list[list[Message]] = []
    for message in messages[_OPENING + 2 * _is_compacted(messages) :]:
        if message["role"] == "assistant" or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def _tokens(messages: Sequence[Message]) -> int:
    return len(json.dumps(messages, ensure_ascii=False)) // _CHARACTERS_PER_TOKEN
