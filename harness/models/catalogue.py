"""From a model's name to its card."""

import difflib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from finbench.core.errors import InputError
from finbench.core.validation import validated
from finbench.harness.models.card import ModelCard, ModelSettings


@dataclass(frozen=True)
class Provider:
    base_url: str
    key_variable: str


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    "google": Provider("https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "moonshotai": Provider("https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    "alibaba": Provider("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY"),
    "zai": Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
    "ollama": Provider("http://127.0.0.1:11434/v1", "OLLAMA_API_KEY"),
}


@cache
def catalogue() -> dict[str, ModelSettings]:
    tables = tomllib.loads(Path(__file__).with_name("catalogue.toml").read_text(encoding="utf-8"))["models"]
    return {name: ModelSettings.model_validate(table) for name, table in tables.items()}


def find_card(
    name: str,
    configured: Mapping[str, ModelSettings],
    flags: ModelSettings | None = None,
    recorded: ModelCard | None = None,
    *,
    needs_address: bool = True,
) -> ModelCard:
    """Flags override finbench.toml, which overrides what a resumed run recorded, or else the catalogue."""
    own = _given(configured.get(name))
    chosen = own | _given(flags)
    if "base_url" in own:
        # --base-url is for the models that have no address, and must not send this one's key elsewhere.
        chosen["base_url"] = own["base_url"]
    defaults = recorded.model_dump() if recorded else _defaults(name, chosen.get("base_url"))
    card = validated(ModelCard, defaults | chosen | {"name": name}, f"model {name}")
    if needs_address and card.base_url is None:
        close = difflib.get_close_matches(name, [*configured, *catalogue()], n=1)
        hint = f"did you mean {close[0]}? Otherwise " if close else ""
        raise InputError(f"unknown model {name}: {hint}write provider/id, give --base-url, or see `finbench models`")
    return card


def _defaults(name: str, base_url: object) -> dict[str, object]:
    prefix, _, model_id = name.partition("/")
    provider = PROVIDERS.get(prefix) if model_id else None
    facts = _given(catalogue().get(name))
    if prefix == "openrouter":
        # The same weights, at a price that depends on the host. OpenRouter states each call's cost itself.
        facts = _given(catalogue().get(model_id))
        facts.pop("price", None)
    # With another address, the name is that server's own id, unless the prefix can only be a provider's.
    if provider and (base_url in (None, provider.base_url) or prefix in ("ollama", "openrouter")):
        return facts | {"id": model_id, "base_url": provider.base_url, "key_variable": provider.key_variable}
    return facts | {"id": name}


def _given(settings: ModelSettings | None) -> dict[str, object]:
    return settings.model_dump(exclude_unset=True) if settings else {}
