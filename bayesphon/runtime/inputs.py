"""Readers say which files they open and what they find; whoever runs them decides what to do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple


class _Listeners(NamedTuple):
    on_open: Callable[[Path], None]
    on_read: Callable[[str], None]


_listeners: ContextVar[_Listeners | None] = ContextVar("input listeners", default=None)


@contextmanager
def watch(on_open: Callable[[Path], None], on_read: Callable[[str], None]) -> Iterator[None]:
    """Call `on_open(path)` before a file is read, and `on_read(line)` after.

    `on_open` may refuse the file, by raising.
    """
    token = _listeners.set(_Listeners(on_open, on_read))
    try:
        yield
    finally:
        _listeners.reset(token)


def opening(path: Path) -> None:
    """Say that a file is about to be read."""
    if listeners := _listeners.get():
        listeners.on_open(path)


def announce(name: str, *clauses: str) -> None:
    """Say in a line what a file held."""
    if listeners := _listeners.get():
        contents = "; ".join(filter(None, clauses))
        listeners.on_read(f"Read {name}: {contents}.")
