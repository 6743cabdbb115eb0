"""The failures that users can mend. A message names the file, the record and the cure."""


class DataError(Exception):
    """An input is damaged, of the wrong kind, or doesn't fit another input (exit code 1)."""


class UsageError(Exception):
    """The options can't work together (exit code 2)."""
