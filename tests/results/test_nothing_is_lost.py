import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure

import bayesphon as bp
from bayesphon.report import plot
from tests.helpers import EXAMPLES

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


@pytest.mark.parametrize("existing", [False, True])
def test_of_two_saves_to_one_folder_one_is_refused(tmp_path, monkeypatch, existing):
    from bayesphon import saving

    both_checked = threading.Barrier(2)
    write = saving.write_result

    def together(*args, **options):
        both_checked.wait()
        write(*args, **options)

    def attempt(name):
        try:
            return bp.save(bp.Result({}, {}, {name: pd.DataFrame({"a": [1]})}), tmp_path / "out", report=False) and name
        except bp.InputError as error:
            assert "not empty" in str(error)

    monkeypatch.setattr(saving, "write_result", together)
    if existing:
        (tmp_path / "out").mkdir()
    with ThreadPoolExecutor(2) as pool:
        (saved,) = filter(None, pool.map(attempt, ["first", "second"]))
    assert {path.name for path in tmp_path.rglob("*")} == {"out", f"{saved}.csv", "summary.json"}


@posix
def test_a_full_disk_gives_a_message_and_keeps_the_old_result(wug_fit, tmp_path):
    import resource

    folder = bp.save(wug_fit, tmp_path / "out", report=False)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before[folder / "posterior.nc"]) // 2, limit[1]))
    try:
        with pytest.raises(bp.InputError, match=r"cannot be written.*free some space"):
            bp.save(wug_fit, folder, report=False, overwrite=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_save_does_not_replace_the_file_that_its_result_was_made_from(toy_fit, tmp_path):
    folder = bp.save(toy_fit, tmp_path / "out", report=False)
    scores = bp.score(bp.read_grammar(folder / "grammar.txt", toy_fit.grammar.chart), ["t i"])
    with pytest.raises(bp.InputError, match=r"would replace.*grammar\.txt"):
        bp.save(scores, folder, overwrite=True)


def test_edited_weights_are_not_passed_over_for_the_draws(wug_fit, tmp_path):
    folder = bp.save(wug_fit, tmp_path / "out", report=False)
    weights = pd.read_csv(folder / "weights.csv")
    weights.round(3).to_csv(folder / "weights.csv", index=False)
    assert len(bp.load(folder).predict(EXAMPLES / "wug/wugs.csv"))
    weights.assign(weight=weights["weight"] + 0.1).to_csv(folder / "weights.csv", index=False)
    with pytest.raises(bp.InputError, match="has been edited"):
        bp.predict(bp.load(folder), EXAMPLES / "wug/wugs.csv")


@posix
@pytest.mark.parametrize("writing", [False, True])
def test_an_interrupt_cannot_be_swallowed_and_waits_only_for_a_write(writing):
    script = f"""
import contextlib, os, signal, time
from bayesphon.cli import run
from bayesphon.runtime.interrupts import uninterrupted

def body():
    with contextlib.suppress(BaseException), uninterrupted() if {writing} else contextlib.nullcontext():
        os.kill(os.getpid(), {signal.SIGINT:d})
        time.sleep(0.3 if {writing} else 60)
        print("written", flush=True)
    time.sleep(60)

signal.signal(signal.SIGINT, signal.default_int_handler)
run(body)"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stdout, ended.stderr) == (130, "written\n" * writing, "Interrupted.\n")


def test_plots_from_threads_leave_matplotlibs_settings_alone():
    first_in = threading.Event()
    second_in = threading.Event()
    first_out = threading.Event()

    def draw(arrived, awaited):
        arrived.set()
        awaited.wait(0.2)  # unless they are kept apart, the first to enter leaves first
        return Figure()

    before = dict(matplotlib.rcParams)
    second = threading.Thread(target=lambda: first_in.wait() and plot(draw, "", second_in, first_out))
    second.start()
    plot(draw, "", first_in, second_in)
    first_out.set()
    second.join()
    assert dict(matplotlib.rcParams) == before
