"""A progress bar over the bytes read from an input. Commands switch it on for a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

enabled = ContextVar("enabled", default=False)


def ignore(size: int) -> None:
    """Take no note of progress."""


@contextmanager
def bar(name: str, total_bytes: int) -> Iterator[Callable[[int], object]]:
    """Yield a function to call with each amount read. A total of 0 means unknown."""
    if not enabled.get():
        yield ignore
        return
    from tqdm import tqdm

    with tqdm(
        desc=name, total=total_bytes or None, unit="B", unit_scale=True, delay=1, leave=False
    ) as shown:
        yield shown.update
