"""Stopping at once on Ctrl-C, except in the middle of a write."""

import atexit
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130  # the shell's exit status for Ctrl-C
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_writing = threading.RLock()


def exit_on_interrupt(farewell: Callable[[], None]) -> None:
    """From now on, Ctrl-C and termination call `farewell` and end the process.

    KeyboardInterrupt will not do: it waits for a compilation to end, JAX's garbage-collection
    callback swallows it, and unwinding past running threads can crash. So a thread of its own waits
    for the signal.
    """
    if threading.current_thread() is not threading.main_thread():
        return
    receiver, sender = socket.socketpair()
    sender.setblocking(False)

    def wait() -> None:
        with receiver, sender:
            while receiver.recv(1)[0] not in _SIGNALS:
                pass
            with _writing:
                try:
                    farewell()
                finally:
                    os._exit(INTERRUPTED)

    threading.Thread(target=wait, name="bayesphon-interrupts", daemon=True).start()
    signal.set_wakeup_fd(sender.fileno())
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as it is in a background job
            signal.signal(number, lambda *_: None)


@contextmanager
def without_teardown() -> Iterator[None]:
    """If the enclosed program exits with success, end the process once exit handlers have run.

    Python would go on to dismantle its modules, which with JAX takes a while, and is deaf to Ctrl-C
    meanwhile.
    """
    succeeded = False

    @atexit.register  # first, and so it runs last
    def leave() -> None:
        if succeeded:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    try:
        yield
    except SystemExit as end:
        succeeded = not end.code
        raise


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and termination until the enclosed writes are done, or undone."""
    held: list[int] = []
    before = {}
    if threading.current_thread() is threading.main_thread():  # no other may set handlers
        for number in _SIGNALS:
            before[number] = signal.signal(number, lambda caught, _: held.append(caught))
    try:
        with _writing:
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
