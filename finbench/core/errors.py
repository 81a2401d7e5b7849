"""The errors that a user is meant to read."""

import os


class FinbenchError(Exception):
    """A failure with a known cause. The command line prints it as one line and exits with `exit_status`."""

    exit_status = 1


class InputError(FinbenchError):
    """Something that the user gave cannot be used. The message names the file, the row and the cause."""

    exit_status = 2


def raised(error: BaseException | None) -> str:
    """'raised KeyError: 3, at mine.py line 12', for a failure in a user's own code."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__) if error else []
    library = ("site-packages", "/lib/python", "<frozen", os.path.dirname(os.path.dirname(__file__)))
    own = [frame for frame in frames if not any(part in frame.filename for part in library)]
    place = f", at {os.path.basename(own[-1].filename)} line {own[-1].lineno}" if own else ""
    return f"raised {type(error).__name__}{f': {error}' if str(error) else ''}{place}"
