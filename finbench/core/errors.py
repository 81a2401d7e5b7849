"""The errors that a user is meant to read."""


class FinbenchError(Exception):
    """A failure with a known cause. The command line prints it as one line and exits with `exit_status`."""

    exit_status = 1


class InputError(FinbenchError):
    """Something that the user gave cannot be used. The message names the file, the row and the cause."""

    exit_status = 2
