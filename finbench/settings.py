"""finbench.toml: the user's own models, their corrections to the catalogue, and where data is fetched from."""

import os
import tomllib
from pathlib import Path

from pydantic import Field

from finbench.core.errors import InputError
from finbench.core.validation import Record, validated
from finbench.data_fetch.net.services import Services
from finbench.harness.models.card import ModelSettings

LARGEST_BYTES = 1_000_000


class Settings(Record):
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    fetch: Services = Field(default_factory=Services)

    def services(self) -> Services:
        """The `[fetch]` table, where a variable such as FINBENCH_IDENTITY overrides the setting of its name."""
        services = self.fetch
        for name in Services.model_fields:
            if value := os.environ.get(variable := f"FINBENCH_{name.upper()}"):
                services = validated(Services, services.model_dump() | {name: value}, variable)
        return services


def load_settings() -> Settings:
    """From the file that FINBENCH_CONFIG names, or else finbench.toml in the working folder if there is one."""
    named = os.environ.get("FINBENCH_CONFIG")
    path = Path(named or "finbench.toml")
    if not named and not path.exists():
        return Settings()
    with path.open("rb") as stream:
        saved = stream.read(LARGEST_BYTES + 1)
    if len(saved) > LARGEST_BYTES:
        raise InputError(f"{path}: larger than {LARGEST_BYTES:,} bytes")
    try:
        # Notepad and PowerShell write a byte-order mark, or UTF-16.
        tables = tomllib.loads(saved.decode("utf-16" if saved[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it again as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    return validated(Settings, tables, str(path))
