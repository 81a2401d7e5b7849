"""What `--set` can change in p1."""

from typing import Annotated, Literal

from pydantic import Field

from finbench.core.validation import Record


class PolicyOptions(Record):
    feed_sessions: Annotated[int, Field(ge=1, le=252)] = 20
    """How far back from the decision the feed reaches."""
    feed_items: Annotated[int, Field(ge=1, le=1000)] = 30
    """The latest so many items are shown."""
    item_chars: Annotated[int, Field(ge=50, le=100_000)] = 600
    sample_seed: int = 0
    data: Literal["auto", "files", "simulated"] = "auto"
    """`auto` simulates when no file is given."""
