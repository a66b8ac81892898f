"""Timing of calls and of whole commands. Peak memory needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
_SCRATCH = tempfile.TemporaryDirectory()
WORK = Path(_SCRATCH.name)


def command(label: str, *words: object, module: str = "bayesphon", folder: Path = ROOT) -> float:
    """Run a command in a new process, on the code in a folder. Prints its memory, and returns its wall time."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", module, *map(str, words)], cwd=folder, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label}: the command failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    seconds = time.perf_counter() - start
    print(f"{label:58} {seconds:9.2f} s {megabytes:7.0f} MB", flush=True)
    return seconds


def out(name: str) -> list[object]:
    return ["--out", WORK / name, "--overwrite"]


def call(label: str, function: Callable[[], object], repeats: int = 5) -> None:
    """Print the median time of a call that has been made once before."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    print(f"{label:58} {1000 * sorted(times[1:])[repeats // 2]:9.2f} ms", flush=True)
