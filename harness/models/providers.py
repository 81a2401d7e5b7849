"""How each provider departs from OpenAI's Chat Completions. docs/providers.md lists this table, and a test holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Literal
from urllib.parse import urlsplit

from finbench.harness.trial import Json


@dataclass(frozen=True)
class Dialect:
    """How a request is written for an endpoint. It starts as the provider's, and learns from refusals."""

    cap_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    nests_effort: bool = False
    """Effort goes as `reasoning.effort`, and not as `reasoning_effort`."""
    takes_schema: bool = True
    takes_system: bool = True
    responses_api: Literal["never", "for tools", "always", "missing"] = "never"
    streams: bool = False
    removed_fields: frozenset[str] = frozenset()
    """Taken out of the assistant's messages. Everything else goes back as it came, since providers sign it."""
    needs_reasoning_field: bool = False
    fills_empty_content: bool = False
    body: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Provider:
    base_url: str
    key_variable: str
    dialect: Dialect = field(default_factory=Dialect)
    by_model: Mapping[str, Json] = field(default_factory=dict)
    """Changes to the dialect for the ids that match a pattern. Later ones win."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """Request fields that it refuses or silently ignores, each with a pattern of the ids for which it does."""

    @property
    def is_local(self) -> bool:
        return urlsplit(self.base_url).hostname == "127.0.0.1"


EVERY_MODEL = ""
SAMPLING_FIELDS = ("temperature", "top_p", "presence_penalty", "frequency_penalty")

PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        Dialect(cap_field="max_completion_tokens"),
        by_model={
            r"^gpt-(5\.[4-9]|[6-9])": {"responses_api": "for tools"},
            r"-(pro|codex)\b": {"responses_api": "always"},
        },
        unusable=dict.fromkeys(SAMPLING_FIELDS, r"^(o\d|gpt-[5-9])(?!.*chat)"),
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        Dialect(
            nests_effort=True,
            # Left to itself, it drops the fields that a host lacks, and may cut the middle out of a long prompt.
            body={
                "provider": {"require_parameters": True},
                "plugins": [{"id": "context-compression", "enabled": False}],
            },
        ),
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        Dialect(takes_schema=False),
        unusable={
            "reasoning_effort": EVERY_MODEL,
            "seed": EVERY_MODEL,
            "temperature": r"^claude-(opus-4-[7-9]|[a-z]+-[5-9])",
        },
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        Dialect(removed_fields=frozenset({"reasoning", "reasoning_content", "reasoning_details"})),
        unusable={"seed": EVERY_MODEL},
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        Dialect(takes_schema=False, needs_reasoning_field=True),
        unusable=dict.fromkeys(SAMPLING_FIELDS, r"^(?!deepseek-chat)"),
    ),
    "moonshotai": Provider(
        "https://api.moonshot.ai/v1",
        "MOONSHOT_API_KEY",
        Dialect(needs_reasoning_field=True, fills_empty_content=True),
        unusable={"temperature": r"^kimi-k2\.[5-9]"},
    ),
    "alibaba": Provider(
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "DASHSCOPE_API_KEY",
        # These think only when streaming. Turning thinking off would test a weaker model under the same name.
        by_model={r"^(qwen3-[\d.]+b|qwq)": {"streams": True}},
    ),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY"),
    "zai": Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
    "vllm": Provider("http://127.0.0.1:8000/v1", "VLLM_API_KEY"),
    "llamacpp": Provider("http://127.0.0.1:8080/v1", "LLAMA_API_KEY"),
    "ollama": Provider("http://127.0.0.1:11434/v1", "OLLAMA_API_KEY"),
}


@cache
def hosted_at(base_url: str | None) -> str | None:
    """The hosted provider that an address belongs to."""
    host = urlsplit(base_url or "").hostname
    hosted = (name for name, known in PROVIDERS.items() if not known.is_local)
    return next((name for name in hosted if urlsplit(PROVIDERS[name].base_url).hostname == host), None)
