"""How promptly an interrupted command stops, and what a workbook with a far stray cell costs under a cap on memory."""

import itertools
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openpyxl

import bayesphon as bp
from bayesphon.examples import write_example

INTERRUPTS = 30
EARLIEST = 0.2  # seconds; before that Python itself is starting
MEMORY_CAP = 2**30
COMMAND = [sys.executable, "-m", "bayesphon"]
READ = """import sys, time
from bayesphon.files import read_grid
start = time.perf_counter()
assert len(read_grid(sys.argv[1])) == 3
print(f"A workbook with a cell at XFD1048576, in 1 GB of address space: {time.perf_counter() - start:.2f} s")"""


def has_exited(process: subprocess.Popen) -> bool:
    """Linux takes some 50 ms to free an exited process's memory. Meanwhile it has none mapped, yet cannot be reaped."""
    return process.poll() is not None or Path(f"/proc/{process.pid}/statm").read_text().startswith("0 ")


def interrupt(folder: Path, moment: float) -> tuple[int, float] | None:
    """Returns the exit status, and the seconds from the signal to the exit; or None if the command had ended."""
    arguments = write_example("wug", folder)[1]
    before = set(folder.rglob("*"))
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        time.sleep(moment)
        if has_exited(process):
            return None
        sent = time.perf_counter()
        process.send_signal(signal.SIGINT)
        status = process.wait()
        waited = time.perf_counter() - sent
    if (folder / "result").exists():
        bp.load(folder / "result")
        before |= {folder / "result", *(folder / "result").glob("[!.]*")}
    assert set(folder.rglob("*")) == before, "something partial was left"
    return status, waited


def interrupts(folder: Path) -> None:
    start = time.perf_counter()
    subprocess.run([*COMMAND, *write_example("wug", folder / "whole")[1]], check=True, capture_output=True)
    whole = time.perf_counter() - start
    rng = random.Random(0)
    ends = (interrupt(folder / str(number), rng.uniform(EARLIEST, whole)) for number in itertools.count())
    statuses, waits = zip(*itertools.islice(filter(None, ends), INTERRUPTS), strict=True)
    print(
        f"{statuses.count(130)} of {INTERRUPTS} interrupts of a {whole:.0f} s fit exit 130, within {max(waits):.2f} s"
    )
    for status, waited in zip(statuses, waits, strict=True):
        if status != 130:
            print(f"One exits {status}, after {waited:.2f} s")


def far_cell(folder: Path) -> None:
    book = openpyxl.Workbook()
    for row in (["input", "output", "frequency", "A"], ["x", "a", 3, 0], ["x", "b", 1, 1]):
        book.active.append(row)
    book.active["XFD1048576"] = "x"
    book.save(folder / "far.xlsx")

    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    subprocess.run([sys.executable, "-c", READ, folder / "far.xlsx"], check=True, preexec_fn=cap)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        far_cell(Path(work))
        interrupts(Path(work))
