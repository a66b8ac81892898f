"""Folders that appear whole or not at all, and that never cost the user a file."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from bayesphon.errors import InputError

Content = str | Callable[[Path], object]


def visible_entries(folder: Path) -> list[str]:
    """What a folder holds, apart from the hidden files that file managers leave."""
    try:
        return [entry.name for entry in folder.iterdir() if not entry.name.startswith(".")]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"{folder}: cannot be used as a folder ({error.strerror}). Choose another.") from None


def check_writable(folder: Path) -> None:
    """Refuse now, not after a long fit, a folder that cannot be made or written to."""
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder}: cannot be written, because {nearest} is not a writable folder. Choose another.")


def write_folder(folder: Path, files: Mapping[str, Content], replaces: Collection[str] = ()) -> None:
    """Write all the files or none. Of what is already there, only the names in `replaces` are touched.

    The last file is the one that marks the folder as complete, so it is moved in last.
    """
    present = visible_entries(folder)
    for name in files:
        if name in present and name not in replaces:
            raise InputError(
                f"{folder / name}: is in the way, and bayesphon did not write it. Move it, or choose another folder."
            )
    existed = folder.is_dir()
    staging = (folder if existed else folder.absolute().parent) / f".bayesphon-{uuid.uuid4().hex[:12]}"
    try:
        staging.mkdir(parents=True)
        for name, content in files.items():
            if isinstance(content, str):
                (staging / name).write_text(content, encoding="utf-8", newline="\n")
            else:
                content(staging / name)
        with _uninterrupted():
            if existed:
                _exchange(folder, staging, list(files), [name for name in present if name in replaces])
            else:
                staging.rename(folder)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be written ({error.strerror or error}). Close any program that has its files open, "
            "free some space, or choose another folder."
        ) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _exchange(folder: Path, staging: Path, new: list[str], old: list[str]) -> None:
    """Move the old files out and the new ones in. If a move fails, as when Excel holds a file, undo the others."""
    (staging / ".old").mkdir()
    moves = [(folder / name, staging / ".old" / name) for name in old if (folder / name).is_file()]
    moves += [(staging / name, folder / name) for name in new]
    for done, (source, target) in enumerate(moves):
        try:
            source.rename(target)
        except OSError:
            for original, moved in reversed(moves[:done]):
                moved.rename(original)
            raise


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and termination until the enclosed moves are done."""
    held: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda caught, _: held.append(caught)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)
