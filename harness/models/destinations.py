"""Where a model's requests go, for data that may be sent only to some providers. The address decides, not the name."""

import re
from collections.abc import Iterable
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

from finbench.core.validation import Record
from finbench.harness.models.card import ModelCard, checked_url
from finbench.harness.models.providers import PROVIDERS, hosted_at

LOCAL = "local"
# An Ollama on this machine passes these on to its maker's servers.
_OLLAMA_CLOUD = re.compile(r"[-:]cloud$", re.IGNORECASE)


def _checked(name: str) -> str:
    if "://" in name:
        return checked_url(name)
    if name != LOCAL and name not in PROVIDERS:
        raise ValueError(f"{name!r} is not {LOCAL}, an address such as https://host, or one of {', '.join(PROVIDERS)}")
    return name


Destinations = Annotated[
    tuple[Annotated[str, AfterValidator(_checked)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Restriction(Record):
    """One of a track's input files, and the only places to which that track's questions may go."""

    path: str
    sha256: str
    providers: Destinations


def is_among(card: ModelCard, destinations: Iterable[str]) -> bool:
    return card.kind != "model" or any(_goes_to(card, destination) for destination in destinations)


def _goes_to(card: ModelCard, destination: str) -> bool:
    if card.base_url is None:  # A Python function.
        return destination == LOCAL
    if card.on_loopback and _OLLAMA_CLOUD.search(card.id or ""):
        return False
    if "://" in destination:
        return f"{card.base_url}/".startswith(f"{destination}/")
    if destination == LOCAL or PROVIDERS[destination].is_local:
        return card.on_loopback and destination in (LOCAL, card.follows)
    return hosted_at(card.base_url) == destination and urlsplit(card.base_url).scheme == "https"
