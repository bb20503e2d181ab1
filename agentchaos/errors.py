"""The error that means "your input is wrong", as opposed to a finding or a bug of ours."""


class UsageError(Exception):
    """Bad usage or input. The message names the file, line and cause, and is shown with no traceback."""
