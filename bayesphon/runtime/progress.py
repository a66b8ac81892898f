"""Long computations say how far they are; whoever runs them decides whether to show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_stages: ContextVar[tuple[str, ...]] = ContextVar("stages", default=())


@contextmanager
def watch(listener: Listener) -> Iterator[None]:
    """Report the progress of the fits that run within a `with` block.

    Args:
        listener: Called as `listener(description, done, total)` whenever the work advances. The
            total is None if it is unknown.

    Yields:
        None. The listener is removed when the block ends.
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Put a name before the descriptions of the enclosed work."""
    outer = _stages.get()
    token = _stages.set((*outer, name) if name else outer)
    try:
        yield
    finally:
        _stages.reset(token)


def advance(description: str, done: int = 0, total: int | None = None) -> None:
    """Tell the listener, if there is one, where the work stands."""
    if listener := _listener.get():
        listener(": ".join((*_stages.get(), description)), done, total)
