"""Prompts and task sheets are template files. Values are inserted as text and never evaluated."""

from pathlib import Path

import jinja2

from finbench.core.hashing import digest

_ENVIRONMENT = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)


class Template:
    def __init__(self, path: Path, text: str | None = None) -> None:
        source = path.read_text(encoding="utf-8") if text is None else text
        self.name = path.name
        self.digest = digest(source)
        self._template = _ENVIRONMENT.from_string(source)

    def render(self, **values: object) -> str:
        return self._template.render(values).strip()
