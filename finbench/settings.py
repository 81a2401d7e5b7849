"""finbench.toml: the user's own models, their corrections to the catalogue, where data comes from and may go."""

import glob
import os
import tomllib
from pathlib import Path

from pydantic import Field

from finbench.core.errors import InputError
from finbench.core.validation import Record, validated
from finbench.data_fetch.net.services import Services
from finbench.harness.models.card import ModelSettings
from finbench.harness.models.destinations import Destinations

LARGEST_BYTES = 1_000_000


class Settings(Record):
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    restrict: dict[str, Destinations] = Field(default_factory=dict)
    """Files, folders or patterns, each with the only providers that may be sent its contents."""
    fetch: Services = Field(default_factory=Services)
    plugins: tuple[str, ...] = ()
    """Python files, or modules by name, that register the user's own tracks."""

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
    settings = validated(Settings, tables, str(path))
    # The file means the same paths from whichever folder it is used.
    folder = path.resolve().parent
    restrict = {_anchored(folder, pattern): providers for pattern, providers in settings.restrict.items()}
    if len(restrict) < len(settings.restrict):
        raise InputError(f"{path}: [restrict] names one path twice")
    plugins = [str(folder / os.path.expanduser(name)) if name.endswith(".py") else name for name in settings.plugins]
    return settings.model_copy(update={"restrict": restrict, "plugins": tuple(plugins)})


def _anchored(folder: Path, pattern: str) -> str:
    pattern = os.path.expanduser(pattern)
    return os.path.normpath(Path(folder if os.path.exists(folder / pattern) else glob.escape(str(folder)), pattern))
