"""Folders that appear whole or not at all, and that never cost the user a file."""

import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bayesphon.errors import InputError
from bayesphon.runtime.interrupts import uninterrupted

_HIDDEN = ".bayesphon-"
_LOCK = f"{_HIDDEN}lock"
_PATIENCE = 5.0  # seconds; another save holds the lock only while it renames its files
_RETRY = 0.01


def visible_entries(folder: Path) -> list[str]:
    """What a folder holds, apart from the hidden files that file managers leave."""
    try:
        return [entry.name for entry in folder.iterdir() if not entry.name.startswith(".")]
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(
            f"{folder}: cannot be used as a folder ({error.strerror}). Choose another."
        ) from None


def check_writable(folder: Path) -> None:
    """Refuse now, not after a long fit, a folder that cannot be made or written to."""
    try:
        target = folder.resolve()
        nearest = next(path for path in (target, *target.parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(
                f"{folder}: cannot be written, because {nearest} is not a writable folder. "
                "Choose another."
            )
        with uninterrupted(), tempfile.TemporaryDirectory(prefix=_HIDDEN, dir=nearest) as trial:
            Path(trial, target.relative_to(nearest)).mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:  # the second is a loop of links
        raise _unwritable(folder, error) from None


def check_clear(folder: Path, names: Iterable[str], replaced: Collection[str]) -> None:
    """Refuse to write over anything but the files in `replaced`."""
    wanted = {name.casefold() for name in names}  # some disks do not tell letter cases apart
    for name in _present(folder, wanted):
        if name.casefold() in wanted and (name not in replaced or (folder / name).is_dir()):
            raise InputError(
                f"{folder / name}: is in the way, and bayesphon did not write it. "
                "Move it, or choose another folder."
            )


def _present(folder: Path, names: Iterable[str]) -> list[str]:
    """The folder's entries, and those of its subfolders that names such as "figures/a.pdf" have."""
    subfolders = {name.partition("/")[0].casefold() for name in names if "/" in name}
    present = visible_entries(folder)
    for entry in present.copy():
        if entry.casefold() in subfolders:
            present += [f"{entry}/{name}" for name in visible_entries(folder / entry)]
    return present


def write_folder(
    folder: Path, files: Mapping[str, bytes], replaceable: Callable[[], Collection[str]]
) -> None:
    """Write all the files or none. The last marks the folder as complete, and is moved in last.

    `replaceable` gives the only existing files that may be touched, or refuses the folder. It is
    asked at the last moment, when no other save can come between.
    """
    target = folder.resolve()
    existed = target.is_dir()
    staging = (target if existed else target.parent) / f"{_HIDDEN}{uuid.uuid4().hex[:12]}"
    with uninterrupted():
        try:
            staging.mkdir(parents=True)
            for name, content in files.items():
                (staging / name).parent.mkdir(exist_ok=True)
                (staging / name).write_bytes(content)
            if existed or not _claim(target, staging):
                with _locked(folder):
                    old = replaceable()
                    check_clear(folder, files, old)
                    present = [name for name in _present(folder, old) if name in old]
                    _exchange(folder, staging, list(files), present)
        except OSError as error:
            raise _unwritable(folder, error) from None
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _unwritable(folder: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or error
    return InputError(
        f"{folder}: cannot be written ({cause}). Close any program that has its files open, free "
        "some space, or choose another folder."
    )


def _claim(folder: Path, staging: Path) -> bool:
    """Make the folder in one move, unless another save has just made it."""
    try:
        staging.rename(folder)
    except OSError:
        if folder.is_dir():
            return False
        raise
    return True


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other processes' saves out of the folder. Only one of them can make a directory."""
    lock = folder / _LOCK
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        time.sleep(_RETRY)
    else:
        raise _busy(folder)
    try:
        yield
    finally:
        lock.rmdir()


def check_unlocked(folder: Path) -> None:
    """Refuse now a folder whose lock was left behind by a save that was killed."""
    if (folder / _LOCK).exists():
        with uninterrupted(), _locked(folder):
            pass


def _busy(folder: Path) -> InputError:
    return InputError(
        f"{folder}: another save is writing to it. If none is, delete {folder / _LOCK}."
    )


def _exchange(folder: Path, staging: Path, new: list[str], old: list[str]) -> None:
    """Move old files out and new ones in. If one fails, as when Excel holds it, undo the rest."""
    old = [name for name in old if (folder / name).is_file()]
    moves = [(folder / name, staging / ".old" / name) for name in old]
    moves += [(staging / name, folder / name) for name in new]
    for done, (source, target) in enumerate(moves):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
        except OSError:
            for original, moved in reversed(moves[:done]):
                moved.rename(original)
            raise
