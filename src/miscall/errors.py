"""The failures that users can mend. A message names the file, the record and the cure."""

from collections.abc import Mapping


class DataError(Exception):
    """An input is damaged, of the wrong kind, or doesn't fit another input (exit code 1)."""


class UsageError(Exception):
    """The options can't work together (exit code 2)."""


def refuse(options: Mapping[str, object], reason: str) -> None:
    """Raise UsageError for the first of these options that is set."""
    for option in filter(options.get, options):
        name = "a second input" if option == "input2" else "--" + option.replace("_", "-")
        raise UsageError(f"{name} {reason}")
