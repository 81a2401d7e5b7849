"""How a download goes wrong, by what the job should do about it."""

from finbench.core.errors import FinbenchError, InputError


class Missing(FinbenchError):
    """The service has no such file. The job drops the item."""


class Failed(FinbenchError):
    """This download did not work, but another try might. The job goes on, and ends as unfinished."""


class Stopped(FinbenchError):
    """The service cannot be reached, or turns us away. The job ends; what it fetched stays in the cache."""


class Unreachable(Stopped):
    """No network. The command says which file option does without it."""


class NoIdentity(InputError):
    """The SEC's required setting is missing. Here too the command says how to do without."""
