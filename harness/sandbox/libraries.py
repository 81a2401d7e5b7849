"""The Python libraries that a sandbox offers: these and what they need, whatever else is installed."""

import platform
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from finbench.harness.sandbox.records import SandboxError

if TYPE_CHECKING:
    from importlib.metadata import Distribution

MODULES = {
    "numpy": "numpy",
    "pandas": "pandas",
    "scipy": "scipy",
    "duckdb": "duckdb",
    "scikit-learn": "sklearn",
    "pyarrow": "pyarrow",
}
_TIME_ZONES = ("tzdata", "pytz")  # pandas and DuckDB import these without requiring them


def library_versions() -> dict[str, str]:
    """The versions of Python and its libraries inside a sandbox."""
    return {"python": platform.python_version()} | {name: distributions()[name].version for name in MODULES}


@cache
def distributions() -> dict[str, "Distribution"]:
    from importlib.metadata import PackageNotFoundError, distribution

    found: dict[str, Distribution] = {}
    wanted = [*MODULES, *_TIME_ZONES]
    while wanted:
        name = re.sub(r"[_.]", "-", wanted.pop().lower())
        if name in found:
            continue
        try:
            found[name] = distribution(name)
        except PackageNotFoundError:
            if name in MODULES:
                raise SandboxError(f"{name} is not installed: install finbench again") from None
            continue  # required only on another platform
        wanted += [re.split(r"[^\w.-]", line)[0] for line in found[name].requires or [] if "extra" not in line]
    return found


@cache
def library_paths() -> dict[str, Path]:
    """Each package, module and folder of shared objects that the libraries put in site-packages, by its name there."""
    paths = {}
    for name, installed in distributions().items():
        names = {line.split(",")[0].split("/")[0] for line in (installed.read_text("RECORD") or "").splitlines()}
        if not names:  # system package managers keep no RECORD
            modules = (installed.read_text("top_level.txt") or MODULES.get(name, name)).split()
            site = Path(str(installed.locate_file("")))
            names = {path.name for module in modules for path in [site / module, *site.glob(f"{module}.*")]}
        for entry in names - {"", "..", "__pycache__"}:
            path = Path(str(installed.locate_file(entry)))
            if path.exists() and not entry.endswith((".dist-info", ".pth")):
                paths[entry] = path.resolve()
    return dict(sorted(paths.items()))
