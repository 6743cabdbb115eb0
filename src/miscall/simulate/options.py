"""Settings that check their own bounds, and are also the options of the command line."""

import argparse
import math
from collections.abc import Callable
from dataclasses import field, fields
from typing import Any, TypeVar, get_args, get_origin

from miscall.errors import UsageError

_Value = TypeVar("_Value")


def setting(
    default: _Value, meaning: str, lowest: float = -math.inf, highest: float = math.inf
) -> _Value:
    return field(default=default, metadata={"help": meaning, "bounds": (lowest, highest)})


def share(default: _Value, meaning: str) -> _Value:
    return setting(default, meaning, 0, 1)


def check_bounds(settings: Any) -> None:
    for option in fields(settings):
        value = getattr(settings, option.name)
        for number in value if isinstance(value, tuple) else [value]:
            if isinstance(number, int | float):
                lowest, highest = option.metadata["bounds"]
                if not lowest <= number <= highest:
                    span = (
                        f"{lowest:,} or more"
                        if highest == math.inf
                        else f"{lowest:,} to {highest:,}"
                    )
                    raise UsageError(f"{_flag(option.name)} must be {span}, not {number}")


def add_options(parser: argparse.ArgumentParser, kind: Any) -> None:
    for option in fields(kind):
        if option.metadata:
            meaning = option.metadata["help"] + " (default: %(default)s)"
            parsing = _parsing_of(option.type)
            parser.add_argument(_flag(option.name), default=option.default, help=meaning, **parsing)


def parsed_settings(kind: Callable[..., _Value], args: argparse.Namespace) -> _Value:
    values = {option.name: getattr(args, option.name) for option in fields(kind)}  # type: ignore[arg-type]
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()})


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _parsing_of(annotation: Any) -> dict[str, Any]:
    """The arguments of `add_argument` that read a setting of this type."""
    if annotation is bool:
        return {"action": argparse.BooleanOptionalAction}
    kind, *others = get_args(annotation) or [annotation]
    metavar = "TEXT" if kind is str else "N"
    if get_origin(annotation) is tuple:
        return {
            "type": kind,
            "nargs": "+" if ... in others else 1 + len(others),
            "metavar": metavar,
        }

    def optional(text: str) -> object:
        return None if text.lower() == "none" else kind(text)

    return {"type": optional if others else kind, "metavar": metavar}
