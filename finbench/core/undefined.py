"""A number that does not exist, with the reason: never 0 and never NaN."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Undefined:
    reason: str


def as_json(value: object) -> Any:
    """Records as JSON values. An undefined field is null, and its record lists why under `reasons`."""
    if is_dataclass(value) and not isinstance(value, Undefined):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "model_dump"):  # a pydantic record, known without importing pydantic
        value = value.model_dump(mode="json")
    if isinstance(value, Mapping):
        reasons = {name: item.reason for name, item in value.items() if isinstance(item, Undefined)}
        return {name: as_json(item) for name, item in value.items()} | ({"reasons": reasons} if reasons else {})
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dt.date):
        return value.isoformat()
    return None if isinstance(value, Undefined) else value
