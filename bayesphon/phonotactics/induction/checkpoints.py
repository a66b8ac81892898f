"""The learner's state on disk, exact to the bit, so that a resumed run ends as an unbroken one."""

import json
import zipfile
from pathlib import Path

import numpy as np

from bayesphon.errors import InputError
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.grammar import Constraint, parse_constraint
from bayesphon.phonotactics.induction.learner import State
from bayesphon.phonotactics.refit import Solution
from bayesphon.runtime.interrupts import uninterrupted

_SMALL = 200  # constraints; a smaller grammar is saved at every step


def is_due(state: State) -> bool:
    """A state grows as the square of the grammar, so a large one is saved only every few steps."""
    size = len(state.constraints)
    interval = size // _SMALL + 1
    return size % interval == 0


def write_checkpoint(path: Path, state: State, run: str) -> None:
    """Replace the checkpoint in one move. `run` identifies the inputs and settings."""
    record = {
        "run": run,
        "constraints": list(map(str, state.constraints)),
        "dropped": list(map(str, state.dropped)),
        "given": state.given,
        "closed": state.closed,
        "stage": state.stage,
        "history": state.history,
    }
    draft = path.with_name(f".{path.name}.part")
    with uninterrupted():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                np.savez(
                    file,
                    record=json.dumps(record).encode(),
                    observed=state.observed,
                    **vars(state.solution),
                )
            draft.replace(path)
        except OSError as error:
            raise InputError(
                f"{path}: progress cannot be saved ({error.strerror}). Choose another place."
            ) from None
        finally:
            draft.unlink(missing_ok=True)


def read_checkpoint(path: Path, chart: Chart, run: str | None) -> State | None:
    """The saved state. With no `run`, only check that it is a checkpoint, so safe to replace."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            record = json.loads(saved["record"].item())
            arrays = dict(saved)
        same_run = record["run"] == run
    except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise InputError(
            f"{path}: is not a checkpoint of bayesphon's, or is damaged. Move it away."
        ) from None
    if run is None:
        return None
    if not same_run:
        raise InputError(
            f"{path}: was saved by a run with other files or settings. Repeat those to resume it, "
            "or start again with --overwrite in place of --resume."
        )

    def parsed(texts: list[str]) -> tuple[Constraint, ...]:
        return tuple(parse_constraint(text, chart, str(path)) for text in texts)

    return State(
        constraints=parsed(record["constraints"]),
        dropped=parsed(record["dropped"]),
        observed=arrays["observed"],
        solution=Solution(
            weights=arrays["weights"],
            inverse=arrays["inverse"],
            expected=arrays["expected"],
            log_likelihood=float(arrays["log_likelihood"]),
        ),
        given=record["given"],
        closed=tuple(record["closed"]),
        stage=record["stage"],
        history=tuple(record["history"]),
    )
