"""The failures that users can mend. A message names the file, the record and the cure."""

from collections.abc import Collection, Mapping


class DataError(Exception):
    """An input is damaged, of the wrong kind, or doesn't fit another input (exit code 1)."""


class UsageError(Exception):
    """The options can't work together (exit code 2)."""


def refuse(options: Mapping[str, object], reason: str) -> None:
    """Raise UsageError for the first of these options that is set."""
    for option in filter(options.get, options):
        name = "a second input" if option == "input2" else "--" + option.replace("_", "-")
        raise UsageError(f"{name} {reason}")


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    """For callers of the API, whom argparse doesn't check. None is the default."""
    if value is not None and value not in choices:
        raise UsageError(f"--{option} is one of {', '.join(map(str, choices))}, not {value!r}")
