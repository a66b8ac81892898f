"""Tableaux as labelled data."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, counted, listing, suggestion
from bayesphon.kit.model import fingerprint
from bayesphon.kit.responses import Menus, Observations
from bayesphon.tableaux.indexing import first_of_each, places_within, renumbered
from bayesphon.tableaux.slips.column import Column
from bayesphon.tableaux.slips.stray_columns import DECLARED, Inspection, is_negated

MEASURES = ("frequency", "rate", "se")
LABELS = ("condition", "participant", "item")
EXPERIMENT = "experiment"  # in a learning experiment, it says which conditions were run together
TABLEAU = "tableau"  # a column that only says which rows belong together
_IN_RESULTS = ("observed", "predicted", "low", "high", "constraint", "weight", "hypothesis")
_TAKEN = (*MEASURES, "output", "hidden", *_IN_RESULTS)


class Levels(NamedTuple):
    codes: np.ndarray  # [row]: its label's place among the names
    names: list[str]  # in order of appearance


def label_name(column: str) -> str:
    """What a user's column is called among ours. It may clash, as a word's `frequency` does."""
    return f"given_{column}" if column.casefold() in _TAKEN else column


@dataclass(frozen=True, eq=False)
class Tableaux:
    """Candidates with their violations and frequencies, in the order of the file.

    Attributes:
        rows: `input`, `output` and `frequency`; any of `hidden`, `rate` and `se`; and labels and
            covariates.
        violations: A [row, constraint] array.
        tableau: Each row's tableau, numbered from 0 in order of appearance.
        outcome: Each row's observable outcome, numbered likewise. The parses of one output share
            an outcome.
        constraints: Their names, in the order of the columns of `violations`.
        abbreviations: A short name for each, which may be its full one.
        source: What messages call these data.
        missed: How many trials had no response.
        has_counts: Whether the frequencies are known to be counts, whatever they look like.
        constant: Columns of the file that were taken for labels, since they are constant within
            every tableau.
        notes: What in the file was ignored, or not taken as written.
        condition_places: Where in the file each condition is first named, for messages.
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
    condition_places: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if problem := _problem(self):
            raise InputError(f"{self.source}: {problem}.")

    def __repr__(self) -> str:
        read = "; ".join([self.contents(), *self.notes])
        return f"Tableaux from {self.source}: {read}\nConstraints: {', '.join(self.constraints)}"

    def contents(self, amount: str | None = None) -> str:
        """How many there are of everything. `amount` replaces the number of observations."""
        size = self.tableau.max() + 1
        observation = "rate" if "rate" in self.rows else "observation"
        parts = [
            f"{size:,} tableaux" if size > 1 else f"{size:,} tableau",
            counted(len(self.first_rows), "candidate"),
            counted(len(self.constraints), "constraint"),
            amount or counted(round(self.observed.sum()), observation),
        ]
        return ", ".join(parts + self.label_counts())

    def label_counts(self) -> list[str]:
        """How many conditions, participants and items there are, in a phrase for each."""
        found = [counted(self.rows[name].nunique(), name) for name in LABELS if name in self.rows]
        if "participant" not in self.rows and self.observed.any():
            found.append("no participants named")
        return found

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The first row of each outcome."""
        return first_of_each(self.outcome)

    @cached_property
    def frequency(self) -> np.ndarray:
        """The frequency of each outcome."""
        return self.rows["frequency"].to_numpy()[self.first_rows]

    @property
    def observed(self) -> np.ndarray:
        """How many observations each outcome has: its frequency, or 1 for a reported rate."""
        if "rate" not in self.rows:
            return self.frequency
        return self.rows["rate"].notna().to_numpy(float)[self.first_rows]

    @cached_property
    def outcome_tableau(self) -> np.ndarray:
        """Each outcome's tableau."""
        return self.tableau[self.first_rows]

    @cached_property
    def totals(self) -> np.ndarray:
        """For each outcome, the total frequency of its tableau."""
        return np.bincount(self.outcome_tableau, self.frequency)[self.outcome_tableau]

    @cached_property
    def menus(self) -> Menus:
        """Which outcomes compete, and how often each tableau was answered."""
        return Menus.of(self.outcome_tableau, self.frequency)

    @property
    def are_trials(self) -> bool:
        """Whether each tableau has one answer, or none."""
        return bool(np.isin(self.frequency, (0, 1)).all() and self.totals.max() == 1)

    def as_observations(self, by: str | None = None) -> Observations:
        """Each answered tableau is one; or each label of a column, in order of appearance.

        A trial is summed up by the place of its response, and anything else by how often first
        candidates were chosen.
        """
        menus = self.menus
        if by is not None:
            codes, names = self.levels(by)
            groups = Menus.of(codes[self.first_rows], self.frequency)
            is_first = places_within(menus.tableau) == 0
            return Observations(
                "group", {"label": names}, summary=lambda counts: groups.add_up(is_first * counts)
            )
        kept = np.flatnonzero(menus.totals > 0)
        first = first_of_each(menus.tableau)[kept]
        rows = self.rows.iloc[self.first_rows]
        every = {
            name: rows[name].to_numpy() for name in (*LABELS, "input", "output") if name in rows
        }
        labels = {name: column[first] for name, column in every.items()}
        if not self.are_trials:
            return Observations("tableau", labels, kept, lambda counts: counts[..., first], every)
        del labels["output"]
        place = places_within(menus.tableau)
        return Observations("trial", labels, kept, lambda one: menus.add_up(place * one)[..., kept])

    @property
    def has_hidden(self) -> bool:
        """Whether some output has several parses."""
        return len(self.first_rows) < len(self.rows)

    def contrasts(self, terms: np.ndarray | None = None) -> np.ndarray:
        """The cross-products of [row, term] values' differences within the answered tableaux."""
        terms = self.violations if terms is None else terms
        first = first_of_each(self.tableau)[self.tableau]
        answered = self.totals[self.outcome] > 0
        differences = terms - terms[first]
        differences *= answered[:, None]
        return differences.T @ differences

    @property
    def label_columns(self) -> list[str]:
        """The columns of `rows` that name an outcome: its input, output, labels and covariates."""
        return [column for column in self.rows if column not in (*MEASURES, "hidden")]

    def outcomes(self) -> pd.DataFrame:
        """The labels of each outcome, its `frequency`, and its `observed` share of its tableau."""
        frame = self.rows.iloc[self.first_rows].reset_index(drop=True)
        if "rate" in frame:
            return frame[self.label_columns].assign(observed=frame["rate"], se=frame["se"])
        share = self.frequency / np.where(self.totals > 0, self.totals, np.nan)
        return frame[self.label_columns].assign(frequency=self.frequency, observed=share)

    def position(self, name: str) -> int | None:
        """Where the constraint with this name or abbreviation stands, or None."""
        if name in self.constraints:
            return self.constraints.index(name)
        return self.abbreviations.index(name) if self.abbreviations.count(name) == 1 else None

    def label_column(self, name: str) -> str:
        """The name of a column that groups the tableaux, given in any letter case."""
        known = {column.casefold(): column for column in self.label_columns if column != "output"}
        wanted = label_name(name).casefold()
        if wanted not in known:
            hint = suggestion(name, known.values())
            raise InputError(f"{self.source}: there is no label column '{name}'. {hint}")
        return known[wanted]

    def levels(self, column: str) -> Levels:
        """A label column as a number for each row, and the labels in order of appearance."""
        codes, labels = pd.factorize(self.rows[self.label_column(column)])
        names = [label if isinstance(label, str) else f"{label:g}" for label in labels]
        return Levels(codes, names)

    def where(self, keep: np.ndarray) -> "Tableaux":
        """The rows that a mask selects."""
        return replace(
            self,
            rows=self.rows[keep].reset_index(drop=True),
            violations=self.violations[keep],
            tableau=renumbered(self.tableau[keep]),
            outcome=renumbered(self.outcome[keep]),
        )

    def subset(self, **labels: str) -> "Tableaux":
        """The tableaux with these labels, as in `subset(condition="Mid")`."""
        keep = np.ones(len(self.rows), bool)
        for column, label in labels.items():
            codes, names = self.levels(column)
            if label not in names:
                hint = suggestion(label, names)
                raise InputError(f"{self.source}: there is no {column} '{label}'. {hint}")
            keep &= codes == names.index(label)
        return self.where(keep)

    def with_frequency(self, frequency: np.ndarray) -> "Tableaux":
        """The same candidates with a new frequency for each outcome."""
        rows = self.rows.drop(columns=["rate", "se"], errors="ignore")
        by_row = np.asarray(frequency, float)[self.outcome]
        return replace(self, rows=rows.assign(frequency=by_row))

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

    def aligned(
        self, constraints: Sequence[str], abbreviations: Sequence[str], owner: str
    ) -> "Tableaux":
        """These tableaux with the constraints of another grammar, the `owner`, in its order.

        They must be the same ones.
        """
        if restored := tuple(name for name in self.constant if name in constraints):
            return self._with_constants(restored).aligned(constraints, abbreviations, owner)
        ours = self._names_among(constraints, abbreviations, owner)
        if missing := [name for name in constraints if name not in ours]:
            raise InputError(
                f"{self.source}: there is no column for {listing(missing)}, which {owner} has. "
                "Add it, with blank cells if no candidate violates it."
            )
        if len(ours) > len(constraints):
            raise InputError(
                f"{self.source}: two columns name the same constraint of {owner}. Remove one."
            )
        order = [ours.index(name) for name in constraints]
        return replace(
            self,
            violations=self.violations[:, order],
            constraints=tuple(constraints),
            abbreviations=tuple(abbreviations),
        )

    @cached_property
    def observations(self) -> str:
        """A digest of what was observed.

        It is the same whatever the constraints, the order of rows or the splitting into trials.
        """
        frame = self.rows.iloc[self.first_rows]
        if "rate" in frame:
            seen = frame.dropna(subset="rate")[["input", "output", "rate", "se"]]
        else:
            chosen = frame[frame["frequency"] > 0]
            seen = chosen.groupby(["input", "output"], as_index=False)["frequency"].sum()
        records = seen.round(9).itertuples(index=False, name=None)
        return fingerprint(sorted(records))

    def to_frame(self) -> pd.DataFrame:
        """One table, which `read_tableaux` reads back as the same tableaux.

        Where the inputs do not tell them apart, a column `tableau` does. A constraint that could be
        taken for something else has "(constraint)" after its name.
        """
        rows = self.rows.drop(columns="frequency") if "rate" in self.rows else self.rows
        if self._has_homophones():
            rows = rows.assign(**{TABLEAU: self.tableau + 1})
        named_values = zip(self.constraints, self.violations.T, strict=True)
        columns = [Column(name, values) for name, values in named_values]
        frequency = self.rows["frequency"].to_numpy()
        doubted = Inspection(columns, self.tableau, frequency).verdicts()
        negated = is_negated(self.violations)
        names = [
            name + DECLARED if negated or name in doubted else name for name in self.constraints
        ]
        return pd.concat([rows, pd.DataFrame(self.violations, columns=names)], axis=1)

    def _has_homophones(self) -> bool:
        """Whether tableaux with one input and labels differ in candidates, unlike plain trials."""
        keys = [name for name in self.label_columns if name != "output"]
        inputs = self.rows.groupby(keys).ngroup()
        candidate = [self.rows[name] for name in ("output", "hidden") if name in self.rows]
        occurrences = inputs.groupby([inputs, *candidate]).transform("size")
        tableaux = pd.Series(self.tableau).groupby(inputs).transform("nunique")
        return bool((occurrences != tableaux).any())

    def _with_constants(self, names: tuple[str, ...]) -> "Tableaux":
        """Take these `constant` columns for constraints after all. A constant counts as 0 does."""
        return replace(
            self,
            violations=np.pad(self.violations, ((0, 0), (0, len(names)))),
            constraints=self.constraints + names,
            abbreviations=self.abbreviations + names,
            constant=(),
        )

    def _names_among(
        self, constraints: Sequence[str], abbreviations: Sequence[str], owner: str
    ) -> list[str]:
        """The owner's name for each of our constraints. Either side may have abbreviated it."""
        full_names = dict(zip(abbreviations, constraints, strict=True))
        full_names |= {name: name for name in constraints}
        found = []
        for name, short in zip(self.constraints, self.abbreviations, strict=True):
            if full_names.get(name):
                found.append(full_names[name])
            elif short in constraints:
                found.append(short)
            else:
                hint = suggestion(name, constraints)
                raise InputError(
                    f"{self.source}: the constraint '{name}' is not in {owner}. {hint}"
                )
        return found

    def _require(self, name: str) -> int:
        position = self.position(name)
        if position is None:
            hint = suggestion(name, self.constraints)
            raise InputError(f"{self.source}: there is no constraint '{name}'. {hint}")
        return position


def _problem(tableaux: Tableaux) -> str:
    """The first way in which the fields do not fit together, if there is one."""
    rows = tableaux.rows
    if missing := [name for name in ("input", "output", "frequency") if name not in rows]:
        return f"the rows have no column {listing(missing)}"

    count = len(tableaux.constraints)
    numberings = (tableaux.tableau, tableaux.outcome)
    all_numbered = all(len(numbers) == len(rows) for numbers in numberings)
    if tableaux.violations.shape != (len(rows), count) or not all_numbered:
        return "each row needs a tableau, an outcome and a violation for each constraint"
    if len(set(tableaux.constraints)) != count or len(tableaux.abbreviations) != count:
        return "each constraint needs a name of its own, and an abbreviation"
    finite = np.isfinite(tableaux.violations).all()
    if not (finite and rows["frequency"].between(0, np.inf, inclusive="left").all()):
        return "violations must be finite, and frequencies finite and at least 0"
    if any((renumbered(numbers) != numbers).any() for numbers in numberings):
        return "tableaux and outcomes must be numbered from 0, in order of appearance"
    outcome_tableau = tableaux.tableau[tableaux.first_rows]
    if (outcome_tableau[tableaux.outcome] != tableaux.tableau).any():
        return "the parses of one outcome must be in one tableau"
    return ""
