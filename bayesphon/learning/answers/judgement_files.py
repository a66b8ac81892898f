"""Files of judgements of words: yes or no, a rating, or a choice between two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted
from bayesphon.files import Source, Table
from bayesphon.files.columns import aliases_apart_from, find_column, present_columns, with_roles
from bayesphon.files.grid import MISSING
from bayesphon.files.headers import PARTICIPANT, numbered_names
from bayesphon.files.reading import as_grid, read_source
from bayesphon.phonotactics.read.word_lists import WORD_COLUMN
from bayesphon.ratings.read import (
    YES_OR_NO,
    choose_scale,
    label_column,
    rating_column,
    refuse_far_values,
    refuse_unnamed_raters,
)
from bayesphon.tableaux.data import label_name
from bayesphon.tableaux.read import praat
from bayesphon.tableaux.read.tables import ROLES as TABLEAU_ROLES

CHOICE = "choice"  # a scale, beside those of ratings
_ROLES: dict[str, list[str]] = WORD_COLUMN | {
    "other": [],
    "response": [],
    "rating": ["ratings"],
    "participant": PARTICIPANT,
    "item": numbered_names("item"),
    "condition": [],
}
_OWN_ROLES = {"word", "other", "rating"}
_TWO_VALUED = {**YES_OR_NO, "1": 1.0, "0": 0.0}


@dataclass(frozen=True, eq=False)
class Judgements:
    """The trials that were answered.

    Attributes:
        trials: `word`, the `answer`, and any of `other`, `participant`, `item`, `condition` and
            further labels. An answer is a rating, or 1 for yes or for the choice of `word`.
        scale: "binary", "ordinal", "continuous" or "choice".
        missed: How many trials had no answer.
        rows: Each trial's row in the `table`.
    """

    trials: pd.DataFrame
    scale: str
    missed: int
    table: Table
    rows: np.ndarray

    @property
    def source(self) -> str:
        return self.table.grid.name

    def place(self, trial: int, column: str) -> str:
        return self.table.place(int(self.rows[trial]), column)


def has_words(source: Source, columns: Mapping[str, str] | None) -> bool:
    """Whether responses are judgements of words, and not tableaux."""
    if _OWN_ROLES.intersection(map(str.casefold, columns or ())):
        return True
    content = read_source(source)
    if praat.is_praat(content) or {"input", "output"}.intersection(columns or ()):
        return False
    grid = as_grid(content)
    if grid.find_table(["input", "output"], TABLEAU_ROLES) is not None:
        return False
    return grid.find_table(["word"], WORD_COLUMN) is not None


def read_judgements(
    source: Source,
    columns: Mapping[str, str] | None = None,
    optional: Sequence[str] = (),
    *,
    unanswered: bool = False,
) -> Judgements:
    """With those of the `optional` label columns that it has.

    If it is `unanswered`, it is the list of a planned test, in which every answer is taken as yes.
    """
    grid = with_roles(as_grid(read_source(source)), columns, _ROLES)
    table = grid.table(["word"], aliases_apart_from(_ROLES, optional))
    column = "" if unanswered else _answer_column(table, columns or {})
    named = [find_column(table, name, "column") for name in present_columns(table, optional)]
    kept = [name for name in _ROLES if name in table and name not in ("response", "rating")]
    kept = list(dict.fromkeys(kept + named))

    if unanswered:
        answer = np.ones(len(table))
    elif "other" in table:
        answer = _choices(table, column)
    elif column == "response":
        answer = _yes_or_no(table)
    else:
        answer = rating_column(table)
        refuse_far_values(table, answer)
    answered = ~np.isnan(answer)
    if not answered.any():
        raise InputError(f"{table.header_place}: no trial has a {column}. Check that column.")
    if not unanswered:
        refuse_unnamed_raters(table, answered, [*kept, column])
    scale = choose_scale(table, answer[answered], None) if column == "rating" else "binary"
    if column == "rating" and scale == "binary":  # the higher of two ratings is a yes
        answer = np.where(answered, answer == np.nanmax(answer), np.nan)

    trials = pd.DataFrame({_own_name(name): label_column(table, name, answered) for name in kept})
    missed = int((~answered).sum())
    contents = [counted(len(trials), "answered trial"), f"{missed:,} missed"]
    if unanswered:
        contents = [counted(len(trials), "trial")]
    contents += [counted(trials[name].nunique(), name) for name in _ROLES if name in trials]
    note = "" if unanswered or "participant" in trials else "no participants named"
    table.announce(", ".join(contents), [*kept, column], note)
    return Judgements(
        trials=trials.assign(answer=answer[answered]),
        scale=CHOICE if "other" in table else scale,
        missed=missed,
        table=table,
        rows=np.flatnonzero(answered),
    )


def _own_name(column: str) -> str:
    return f"given_{column}" if column in ("answer", "heard", "kind") else label_name(column)


def _answer_column(table: Table, columns: Mapping[str, str]) -> str:
    present = [name for name in ("response", "rating") if name in table]
    if "other" in table and "response" not in present:
        raise InputError(
            f"{table.header_place}: a choice between 'word' and 'other' needs a column 'response', "
            "with the word that was chosen. Say which it is, as in --column response=NAME."
        )
    if not present:
        raise InputError(
            f"{table.header_place}: judgements of words need a column 'response' (yes or no) or "
            "'rating'. Say which it is, as in --column response=NAME."
        )
    asked_for = [name for name in present if name in map(str.casefold, columns)]
    if len(present) > 1 and len(asked_for) != 1 and "other" not in table:
        raise InputError(
            f"{table.header_place}: there is both a 'response' and a 'rating'. Say which to "
            "explain, with --column response=response or --column rating=rating."
        )
    return "response" if "other" in table else (asked_for or present)[0]


def _yes_or_no(table: Table) -> np.ndarray:
    cells = pd.Series(table.text("response"))
    answers = cells.mask(cells.isin(MISSING), "").str.casefold()
    table.refuse(
        ~answers.isin(list(_TWO_VALUED)).to_numpy(),
        "response",
        "'{}' is neither yes nor no. Write yes or no (or 1 or 0), or leave the cell blank for a "
        "missed trial. For ratings, give --column rating=NAME; for a choice between two words, "
        "add a column 'other'.",
    )
    return answers.map(_TWO_VALUED).to_numpy(float)


def _choices(table: Table, column: str) -> np.ndarray:
    word, other, response = (
        pd.Series(table.text(name)).str.split().str.join(" ") for name in ("word", "other", column)
    )
    is_offered = (response != "") & ((response == word) | (response == other))
    missed = (response.isin(MISSING) & ~is_offered).to_numpy()
    table.refuse(
        ~is_offered.to_numpy() & ~missed,
        column,
        "'{}' is neither this trial's 'word' nor its 'other'. Write the word that was chosen, or "
        "leave the cell blank for a missed trial.",
    )
    problem = "'{}' is also this trial's 'word', so there is no choice. Correct or remove the row."
    table.refuse((word == other).to_numpy() & ~missed, "other", problem)
    return np.where(missed, np.nan, response == word)
