"""Where the data comes from. Every address is a setting, so that a mirror or a test server can stand in."""

import os
import re
import tempfile
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from platformdirs import user_cache_path
from pydantic import AfterValidator, Field, field_validator

from finbench.core.validation import Record

YAHOO_URL = "https://query2.finance.yahoo.com"


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or re.search(r"[\s?#]", url):
        raise ValueError("should be an http or https address")
    if parts.username:
        raise ValueError("should hold no user name or password, since addresses are recorded")
    return url.rstrip("/")


def _machine_wide_folder() -> Path:
    """Not TMPDIR where it can be helped: macOS gives each user their own, and schedulers each job."""
    return Path("/tmp" if os.name == "posix" and os.access("/tmp", os.W_OK) else tempfile.gettempdir())


BaseUrl = Annotated[str, AfterValidator(_base_url)]


class Services(Record):
    """The `[fetch]` table of finbench.toml."""

    identity: str | None = None
    """A name and an e-mail address. The SEC requires them, and no other service is sent them."""
    cache: Path = Field(default_factory=lambda: user_cache_path("finbench"))
    locks: Path = Field(default_factory=_machine_wide_folder)
    """Jobs that share this folder share one rate limit."""
    price_source: Literal["yahoo", "tiingo"] = "yahoo"
    edgar_url: BaseUrl = "https://www.sec.gov"
    edgar_data_url: BaseUrl = "https://data.sec.gov"
    fed_url: BaseUrl = "https://www.federalreserve.gov"
    yahoo_url: BaseUrl = YAHOO_URL
    tiingo_url: BaseUrl = "https://api.tiingo.com"
    openfigi_url: BaseUrl = "https://api.openfigi.com"
    french_url: BaseUrl = "https://mba.tuck.dartmouth.edu"
    binance_url: BaseUrl = "https://data.binance.vision"
    hub_url: BaseUrl = "https://huggingface.co"

    @field_validator("identity")
    @classmethod
    def _names_a_contact(cls, identity: str | None) -> str | None:
        if identity is not None and not (identity.isprintable() and re.search(r"[^@\s]@[^@\s]+\.\w", identity)):
            raise ValueError('should be a name and an e-mail address, such as "Ada Byron ada@example.com"')
        return identity and identity.strip()

    @field_validator("cache", "locks")
    @classmethod
    def _from_home(cls, folder: Path) -> Path:
        return folder.expanduser()
