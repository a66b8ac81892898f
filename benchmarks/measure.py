"""Timing of calls and of whole commands. Peak memory needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

DATA = Path(__file__).parents[2] / "shared" / "data"
_SCRATCH = tempfile.TemporaryDirectory()
WORK = Path(_SCRATCH.name)


def command(label: str, *words: object, module: str = "bayesphon") -> None:
    """Run a command in a new process, and print its wall time and peak memory."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", module, *map(str, words)], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label}: the command failed")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{label:58} {time.perf_counter() - start:9.2f} s {megabytes:7.0f} MB", flush=True)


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
