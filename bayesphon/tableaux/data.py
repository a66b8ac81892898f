"""Tableaux as labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted, listing, suggestion
from bayesphon.model import fingerprint
from bayesphon.tableaux.stray_columns import DECLARED, Column, Inspection, is_negated

MEASURES = ("frequency", "rate", "se")
LABELS = ("condition", "participant", "item")
TABLEAU = "tableau"  # a column that only says which rows belong together
_TAKEN = (*MEASURES, "output", "hidden", "observed", "predicted", "low", "high", "constraint", "weight", "hypothesis")


def label_name(column: str) -> str:
    """What a user's column is called among ours, which it may clash with, as a word's `frequency` does."""
    return f"given_{column}" if column.casefold() in _TAKEN else column


@dataclass(frozen=True, eq=False)
class Tableaux:
    """Candidates with their violations and frequencies, in the order of the file.

    Attributes:
        rows: `input`, `output` and `frequency`, any of `hidden`, `rate` and `se`, and labels and covariates.
        violations: A [row, constraint] array.
        tableau: Each row's tableau, numbered from 0 in order of appearance.
        outcome: Each row's observable outcome, numbered likewise. The parses of one output share an outcome.
        missed: How many trials had no response.
        has_counts: Whether the frequencies are known to be numbers of answers, whatever they look like.
        constant: Columns of the file that were taken for labels, since they are constant within every tableau.
        notes: What in the file was ignored, or not taken as written.
    """

    rows: pd.DataFrame
    violations: np.ndarray
    tableau: np.ndarray
    outcome: np.ndarray
    constraints: tuple[str, ...]
    abbreviations: tuple[str, ...]
    source: str
    missed: int = 0
    has_counts: bool = False
    constant: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        size = len(self.rows)
        numbers = (self.tableau, self.outcome)
        if missing := [name for name in ("input", "output", "frequency") if name not in self.rows]:
            problem = f"the rows have no column {listing(missing)}"
        elif self.violations.shape != (size, len(self.constraints)) or any(len(n) != size for n in numbers):
            problem = "each row needs a tableau, an outcome and a violation for each constraint"
        elif not len(set(self.constraints)) == len(self.constraints) == len(self.abbreviations):
            problem = "each constraint needs a name of its own, and an abbreviation"
        elif not np.isfinite(self.violations).all() or not self.rows["frequency"].between(0, np.inf, "left").all():
            problem = "violations must be finite, and frequencies finite and at least 0"
        elif any((pd.factorize(n)[0] != n).any() for n in numbers):
            problem = "tableaux and outcomes must be numbered from 0, in order of appearance"
        elif (self.tableau[self.first_rows][self.outcome] != self.tableau).any():
            problem = "the parses of one outcome must be in one tableau"
        else:
            return
        raise InputError(f"{self.source}: {problem}.")

    def __repr__(self) -> str:
        read = "; ".join([self.contents(), *self.notes])
        return f"Tableaux from {self.source}: {read}\nConstraints: {', '.join(self.constraints)}"

    def contents(self, amount: str | None = None) -> str:
        """How many there are of everything. `amount` is said in place of the number of observations."""
        size = self.tableau.max() + 1
        observed = counted(round(self.observed.sum()), "rate" if "rate" in self.rows else "observation")
        parts = [f"{size:,} tableau{'x' * int(size > 1)}", counted(len(self.first_rows), "candidate")]
        parts += [counted(len(self.constraints), "constraint"), amount or observed]
        return ", ".join(parts + self.label_counts())

    def label_counts(self) -> list[str]:
        found = [counted(self.rows[name].nunique(), name) for name in LABELS if name in self.rows]
        return found if "participant" in self.rows or not self.observed.any() else [*found, "no participants named"]

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The first row of each outcome."""
        return np.unique(self.outcome, return_index=True)[1]

    @cached_property
    def frequency(self) -> np.ndarray:
        """The frequency of each outcome."""
        return self.rows["frequency"].to_numpy()[self.first_rows]

    @property
    def observed(self) -> np.ndarray:
        """How many observations each outcome has: its frequency, or 1 for a reported rate."""
        return self.rows["rate"].notna().to_numpy(float)[self.first_rows] if "rate" in self.rows else self.frequency

    @cached_property
    def outcome_tableau(self) -> np.ndarray:
        """Each outcome's tableau."""
        return self.tableau[self.first_rows]

    @cached_property
    def totals(self) -> np.ndarray:
        """For each outcome, the total frequency of its tableau."""
        return np.bincount(self.outcome_tableau, self.frequency)[self.outcome_tableau]

    @property
    def has_hidden(self) -> bool:
        return len(self.first_rows) < len(self.rows)

    @property
    def label_columns(self) -> list[str]:
        return [column for column in self.rows if column not in (*MEASURES, "hidden")]

    def outcomes(self) -> pd.DataFrame:
        """The labels of each outcome, its `frequency`, and its `observed` share of its tableau."""
        frame = self.rows.iloc[self.first_rows].reset_index(drop=True)
        if "rate" in frame:
            return frame[self.label_columns].assign(observed=frame["rate"], se=frame["se"])
        share = self.frequency / np.where(self.totals > 0, self.totals, np.nan)
        return frame[self.label_columns].assign(frequency=self.frequency, observed=share)

    def position(self, name: str) -> int | None:
        """Where the constraint with this name or abbreviation stands."""
        if name in self.constraints:
            return self.constraints.index(name)
        return self.abbreviations.index(name) if self.abbreviations.count(name) == 1 else None

    def label_column(self, name: str) -> str:
        """The name of a column that groups the tableaux, given in any letter case."""
        known = {column.casefold(): column for column in self.label_columns if column != "output"}
        wanted = label_name(name).casefold()
        if wanted not in known:
            raise InputError(f"{self.source}: there is no label column '{name}'. {suggestion(name, known.values())}")
        return known[wanted]

    def levels(self, column: str) -> tuple[np.ndarray, list[str]]:
        """A label column as a number for each row, and the labels in order of appearance."""
        codes, names = pd.factorize(self.rows[self.label_column(column)])
        return codes, [name if isinstance(name, str) else f"{name:g}" for name in names]

    def where(self, keep: np.ndarray) -> "Tableaux":
        """The rows that a mask selects."""
        return replace(
            self,
            rows=self.rows[keep].reset_index(drop=True),
            violations=self.violations[keep],
            tableau=pd.factorize(self.tableau[keep])[0],
            outcome=pd.factorize(self.outcome[keep])[0],
        )

    def subset(self, **labels: str) -> "Tableaux":
        """The tableaux with these labels, as in `subset(condition="Mid")`."""
        keep = np.ones(len(self.rows), bool)
        for column, label in labels.items():
            codes, names = self.levels(column)
            if label not in names:
                raise InputError(f"{self.source}: there is no {column} '{label}'. {suggestion(label, names)}")
            keep &= codes == names.index(label)
        return self.where(keep)

    def with_frequency(self, frequency: np.ndarray) -> "Tableaux":
        """The same candidates with a new frequency for each outcome."""
        rows = self.rows.drop(columns=["rate", "se"], errors="ignore")
        return replace(self, rows=rows.assign(frequency=np.asarray(frequency, float)[self.outcome]))

    def select(self, constraints: Sequence[str]) -> "Tableaux":
        """The same candidates under these constraints only, in this order."""
        positions = [self._require(name) for name in constraints]
        if not positions or len(set(positions)) < len(positions):
            raise InputError(f"{self.source}: select at least one constraint, and each only once.")
        return replace(
            self,
            violations=self.violations[:, positions],
            constraints=tuple(self.constraints[i] for i in positions),
            abbreviations=tuple(self.abbreviations[i] for i in positions),
        )

    def without(self, *constraints: str) -> "Tableaux":
        """The same candidates without these constraints."""
        dropped = {self._require(name) for name in constraints}
        return self.select([name for i, name in enumerate(self.constraints) if i not in dropped])

    def aligned(self, constraints: Sequence[str], abbreviations: Sequence[str], owner: str) -> "Tableaux":
        """Put the constraints in another grammar's order. They must be the same ones."""
        if restored := tuple(name for name in self.constant if name in constraints):
            violations = np.pad(self.violations, ((0, 0), (0, len(restored))))  # a constant counts as much as 0
            full = self.constraints + restored
            short = self.abbreviations + restored
            whole = replace(self, violations=violations, constraints=full, abbreviations=short, constant=())
            return whole.aligned(constraints, abbreviations, owner)
        names = dict(zip(abbreviations, constraints, strict=True)) | {name: name for name in constraints}
        ours = [names.get(name) or (short if short in constraints else None) for name, short in self._names()]
        for name, match in zip(self.constraints, ours, strict=True):
            if match is None:
                raise InputError(
                    f"{self.source}: the constraint '{name}' is not in {owner}. {suggestion(name, constraints)}"
                )
        if missing := [name for name in constraints if name not in ours]:
            raise InputError(
                f"{self.source}: there is no column for {listing(missing)}, which {owner} has. "
                "Add it, with blank cells if no candidate violates it."
            )
        if len(ours) > len(constraints):
            raise InputError(f"{self.source}: two columns name the same constraint of {owner}. Remove one.")
        order = [ours.index(name) for name in constraints]
        return replace(
            self,
            violations=self.violations[:, order],
            constraints=tuple(constraints),
            abbreviations=tuple(abbreviations),
        )

    @cached_property
    def observations(self) -> str:
        """Identifies what was observed, whatever the constraints, the order of rows or the splitting into trials."""
        frame = self.rows.iloc[self.first_rows]
        if "rate" in frame:
            seen = frame.dropna(subset="rate")[["input", "output", "rate", "se"]]
        else:
            seen = frame[frame["frequency"] > 0].groupby(["input", "output"], as_index=False)["frequency"].sum()
        return fingerprint(sorted(seen.round(9).itertuples(index=False, name=None)))

    def to_frame(self) -> pd.DataFrame:
        """One table, which `read_tableaux` reads back as the same tableaux.

        Where the inputs do not tell them apart, a column `tableau` does. A constraint that could be taken for
        something else has "(constraint)" after its name.
        """
        rows = self.rows.drop(columns="frequency") if "rate" in self.rows else self.rows
        if self._has_homophones():
            rows = rows.assign(**{TABLEAU: self.tableau + 1})
        columns = [Column(name, values) for name, values in zip(self.constraints, self.violations.T, strict=True)]
        doubted = Inspection(columns, self.tableau, self.rows["frequency"].to_numpy()).verdicts()
        negated = is_negated(self.violations)
        names = [name + DECLARED * (negated or name in doubted) for name in self.constraints]
        return pd.concat([rows, pd.DataFrame(self.violations, columns=names)], axis=1)

    def _has_homophones(self) -> bool:
        """Whether tableaux with the same input and labels differ in their candidates, and so are not plain trials."""
        keys = [name for name in self.label_columns if name != "output"]
        inputs = self.rows.groupby(keys).ngroup()
        occurrences = inputs.groupby([inputs, *(self.rows[name] for name in ("output", "hidden") if name in self.rows)])
        tableaux = pd.Series(self.tableau).groupby(inputs).transform("nunique")
        return bool((occurrences.transform("size") != tableaux).any())

    def _names(self) -> list[tuple[str, str]]:
        return list(zip(self.constraints, self.abbreviations, strict=True))

    def _require(self, name: str) -> int:
        position = self.position(name)
        if position is None:
            raise InputError(f"{self.source}: there is no constraint '{name}'. {suggestion(name, self.constraints)}")
        return position
