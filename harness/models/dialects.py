"""From a model's card to the dialect that it is asked in, and what an endpoint's refusal teaches about that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from finbench.core.errors import InputError
from finbench.harness.models.card import ModelCard
from finbench.harness.models.chat import Message, Request
from finbench.harness.models.providers import PROVIDERS, SAMPLING_FIELDS, Dialect
from finbench.harness.trial import Json

NO_SCHEMA = "schema not enforced"
NO_SYSTEM = "system message sent as the user's"
_ESSENTIAL_FIELDS = {"role", "content", "tool_calls"}
_SCHEMA = re.compile(
    r"response_(format|schema)|json_schema|text\.format|structured output|handle the requested parameters"
)
_UNKNOWN_FIELD = re.compile(r"unknown|unrecognized|unsupported|not supported|not permitted|not allowed|unexpected")


def dialect_of(card: ModelCard) -> Dialect:
    provider = PROVIDERS.get(card.follows or "")
    dialect = provider.dialect if provider else Dialect()
    for pattern, changes in provider.by_model.items() if provider else ():
        if re.search(pattern, card.id or ""):
            dialect = replace(dialect, **changes)
    if card.api:
        dialect = replace(dialect, responses_api="always" if card.api == "responses" else "missing")
    return dialect


def refuse_unusable_settings(card: ModelCard) -> None:
    """Leaving such a setting out, or letting it be ignored, would report one model's score under another's name."""
    provider = PROVIDERS.get(card.follows or "")
    asked = {"temperature": card.temperature, "reasoning_effort": card.reasoning_effort} | card.extra_body
    reasons = card.reasoning_effort != "none" and card.extra_body.get("thinking") != {"type": "disabled"}
    for name, pattern in provider.unusable.items() if provider else ():
        if asked.get(name) is None or not re.search(pattern, card.id or ""):
            continue
        # A temperature of 1 is what these models use anyway, and sampling is free again with reasoning off.
        if name in SAMPLING_FIELDS and (not reasons or (name, asked[name]) == ("temperature", 1)):
            continue
        raise InputError(f"{card.name}: {card.follows} refuses or ignores {name} for this model; leave it out")


@dataclass(frozen=True)
class Lesson:
    changes: Json
    """To the dialect."""
    weakening: str = ""
    """What the model loses by it, if anything. Scores are flagged with this."""


def learn(dialect: Dialect, request: Request, status: int, complaint: str) -> Lesson | None:
    """How to ask the same thing so that it is accepted. Effort, sampling, tools and text are never given up."""
    if uses_responses(dialect, request):
        if status in (404, 405) and dialect.responses_api == "for tools" and "model" not in complaint:
            return Lesson({"responses_api": "missing"})
    elif re.search(r"/responses|responses api", complaint):
        if dialect.responses_api == "missing":
            return None
        return Lesson({"responses_api": "for tools" if request.tools and "tools" in complaint else "always"})
    elif lesson := _about_chat(dialect, request.messages, complaint):
        return lesson
    has_system = any(message["role"] == "system" for message in request.messages)
    if dialect.takes_system and has_system and re.search(r"not support\W+system|system role.{0,9}not supp", complaint):
        return Lesson({"takes_system": False}, NO_SYSTEM)
    if dialect.takes_schema and request.schema and _SCHEMA.search(complaint):
        return Lesson({"takes_schema": False}, NO_SCHEMA)
    return None


def uses_responses(dialect: Dialect, request: Request) -> bool:
    return dialect.responses_api == "always" or (dialect.responses_api == "for tools" and bool(request.tools))


def _about_chat(dialect: Dialect, messages: Sequence[Message], complaint: str) -> Lesson | None:
    if "max_completion_tokens" in complaint and _UNKNOWN_FIELD.search(complaint):
        return Lesson({"cap_field": "max_completion_tokens" if dialect.cap_field == "max_tokens" else "max_tokens"})
    if not dialect.streams and re.search(r"non-stream|only supports? stream", complaint):
        return Lesson({"streams": True})
    fields = {name for message in messages if message["role"] == "assistant" for name in message}
    if not fields:
        return None
    if not dialect.needs_reasoning_field and re.search(r"reasoning_content.{0,60}(missing|passed back)", complaint):
        return Lesson({"needs_reasoning_field": True})
    if not dialect.fills_empty_content and re.search(r"(not be|content is) empty|non-empty content", complaint):
        return Lesson({"fills_empty_content": True})
    words = set(re.findall(r"\w+", complaint)) if _UNKNOWN_FIELD.search(complaint) else set()
    if named := (fields & words) - _ESSENTIAL_FIELDS - dialect.removed_fields:
        return Lesson({"removed_fields": dialect.removed_fields | named})
    return None
