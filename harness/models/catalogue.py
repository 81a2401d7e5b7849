"""From a model's name to its card."""

import difflib
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from finbench.core.errors import InputError
from finbench.core.validation import validated
from finbench.harness.models.card import ModelCard, ModelSettings
from finbench.harness.models.dialects import refuse_unusable_settings
from finbench.harness.models.providers import PROVIDERS

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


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
    plain, effort = split_effort(name)
    own = (
        _given(configured.get(plain)) | _given(configured.get(name)) | ({"reasoning_effort": effort} if effort else {})
    )
    chosen = own | _given(flags)
    if "base_url" in own:
        # --base-url is for the models that have no address, and must not send this one's key elsewhere.
        chosen["base_url"] = own["base_url"]
    defaults = recorded.model_dump() if recorded else _defaults(plain, chosen.get("base_url"), chosen.get("provider"))
    if "provider" in own and "base_url" in chosen and "base_url" not in own and not recorded:
        defaults.pop("key_variable", None)  # Nor may a provider's key follow --base-url.
    card = validated(ModelCard, defaults | chosen | {"name": name}, f"model {name}")
    if needs_address and card.base_url is None:
        close = difflib.get_close_matches(name, [*configured, *catalogue()], n=1)
        hint = f"did you mean {close[0]}? Otherwise " if close else ""
        raise InputError(f"unknown model {name}: {hint}write provider/id, give --base-url, or see `finbench models`")
    if needs_address:
        refuse_unusable_settings(card)
    return card


def split_effort(name: str) -> tuple[str, str | None]:
    """`gpt-5@high` is a model of its own: gpt-5 at that reasoning effort. Any other @ is part of an id."""
    plain, _, effort = name.rpartition("@")
    return (plain, effort) if plain and effort in EFFORTS else (name, None)


def _defaults(name: str, base_url: object, stated_provider: object) -> dict[str, object]:
    prefix, _, model_id = name.partition("/")
    provider = PROVIDERS.get(prefix) if model_id else None
    facts = _given(catalogue().get(name))
    if prefix == "openrouter":
        # The same weights, at a price that depends on the host. OpenRouter states each call's cost itself.
        facts = _given(catalogue().get(model_id))
        facts.pop("price", None)
    # With another address, the name is that server's own id, unless the prefix can only be a provider's.
    if provider and (
        base_url in (None, provider.base_url) or provider.is_local or prefix in ("openrouter", stated_provider)
    ):
        return facts | {"id": model_id} | _access(str(stated_provider or prefix))
    return facts | {"id": name} | (_access(str(stated_provider)) if stated_provider else {})


def _access(name: str) -> dict[str, object]:
    return {"provider": name, "base_url": PROVIDERS[name].base_url, "key_variable": PROVIDERS[name].key_variable}


def _given(settings: ModelSettings | None) -> dict[str, object]:
    return settings.model_dump(exclude_unset=True) if settings else {}
