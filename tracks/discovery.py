"""Where the registry looks for a track that it does not know. The front door, which has the settings, fills it in."""

from collections.abc import Callable

search: Callable[[], None] | None = None
