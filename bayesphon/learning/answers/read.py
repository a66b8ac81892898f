"""A learning experiment's responses, matched to its training by condition."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayesphon.errors import InputError, suggestion
from bayesphon.files import Source
from bayesphon.learning.answers.base import Answers, people_apart
from bayesphon.learning.answers.choices import ChoiceAnswers, RateAnswers
from bayesphon.learning.answers.judgement_files import Judgements, has_words, read_judgements
from bayesphon.learning.answers.judgements import Scale, WordAnswers
from bayesphon.learning.answers.kinds import with_kinds
from bayesphon.learning.people import Moves
from bayesphon.learning.training import TableauTraining, Training
from bayesphon.tableaux.data import EXPERIMENT, Tableaux
from bayesphon.tableaux.indexing import places_within, renumbered
from bayesphon.tableaux.model.grammar import read_observations
from bayesphon.tableaux.read.proportions import require_counts, with_observations
from bayesphon.tableaux.read.tables import read_tableaux
from bayesphon.tableaux.variation import Variation

Read = Tableaux | Judgements


def read_responses(
    training: Training,
    responses: Source | Tableaux,
    *,
    test: Source | Tableaux | None = None,
    columns: Mapping[str, str] | None = None,
    observations: float | None = None,
    labels: Sequence[str] = (),
) -> Read:
    """Tableaux, trials of the `test` tableaux, or judgements of words; each with a condition.

    Of the `labels`, the columns that they have are kept.
    """
    labels = [EXPERIMENT, *labels]
    are_choices = isinstance(responses, Tableaux) or test is not None
    if are_choices and not isinstance(training, TableauTraining):
        raise InputError(
            "A phonotactic learner explains judgements of words. Give responses with the columns "
            "'word' and 'response' or 'rating', and leave out --test."
        )
    if not isinstance(training, TableauTraining) or (
        not are_choices and has_words(responses, columns)
    ):
        if observations is not None:
            raise InputError("Judgements of words are single trials. Leave out --observations.")
        return matched_judgements(training, read_judgements(responses, columns, optional=labels))
    if test is None:
        read = read_observations(responses, None, columns, labels, optional=True)
    elif isinstance(responses, Tableaux):
        raise InputError(
            f"{responses.source}: these responses have their tableaux already. Leave out `test`."
        )
    else:
        read = read_observations(test, responses, columns, labels, optional=True)
    read = with_observations(read, observations)
    require_counts(read)
    read = matched_tableaux(training, read)
    for name in read.levels("condition").names:
        if not read.subset(condition=name).observed.any():
            raise InputError(
                f"{read.source}: the condition '{name}' has no responses. Give a 'frequency', or a "
                "'rate' and its 'se', on the rows that were reported."
            )
    return read


def read_test(training: TableauTraining, test: Source | Tableaux, labels: Sequence[str]) -> Read:
    """The items of a planned study, as if one participant in each condition had answered them.

    Without a `condition` column, all conditions get the same items.
    """
    labels = [EXPERIMENT, *labels]
    if not isinstance(test, Tableaux) and has_words(test, None):
        words = read_judgements(test, optional=labels, unanswered=True)
        rows, copied = _in_every_condition(training, words.trials)
        return matched_judgements(training, replace(words, trials=rows, rows=words.rows[copied]))
    read = read_tableaux(test, labels=labels, optional=True)
    read = read.with_frequency(1.0 * (places_within(read.outcome_tableau) == 0))
    rows, copied = _in_every_condition(training, read.rows)
    copy = np.arange(len(rows)) // len(read.rows)
    read = replace(
        read,
        rows=rows,
        violations=read.violations[copied],
        tableau=renumbered(read.tableau[copied] + copy * len(rows)),
        outcome=renumbered(read.outcome[copied] + copy * len(rows)),
    )
    return matched_tableaux(training, read)


def _in_every_condition(training: Training, rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Also gives the row that each new one copies."""
    copied = np.arange(len(rows))
    if "condition" not in rows:
        conditions = np.repeat(training.conditions, len(rows))
        copied = np.tile(copied, len(training.conditions))
        rows = rows.iloc[copied].reset_index(drop=True).assign(condition=conditions)
    return rows.assign(participant=rows["condition"]), copied


def matched_tableaux(training: TableauTraining, read: Tableaux) -> Tableaux:
    """With the training's constraints in its order, and one of its conditions in each row."""
    own = training.tableaux
    read = read.aligned(own.constraints, own.abbreviations, f"the training ({own.source})")
    places = read.condition_places
    return replace(read, rows=_with_conditions(training, read.rows, read.source, places))


def matched_judgements(training: Training, read: Judgements) -> Judgements:
    places = {}
    if "condition" in read.table:
        firsts = read.trials["condition"].drop_duplicates()
        places = {name: read.place(trial, "condition") for trial, name in firsts.items()}
    return replace(read, trials=_with_conditions(training, read.trials, read.source, places))


def rows_of(read: Read) -> pd.DataFrame:
    return read.rows if isinstance(read, Tableaux) else read.trials


def as_answers(
    read: Read, training: Training, moves: Moves, variation: Variation | None
) -> Answers:
    """`moves` are by the responses' conditions, in their order.

    With no `variation`, it is what the answers can show.
    """
    if isinstance(read, Tableaux):
        kind = RateAnswers if "rate" in read.rows else ChoiceAnswers
        return kind(read, training.family, variation)
    trials = read.trials
    sides = []
    for column in trials.filter(["word", "other"]):
        words, conditions = trials[[column, "condition"]].to_numpy().T
        described = training.described(words, conditions, partial(read.place, column=column))
        sides.append(described.violations)
        trials = trials.assign(**{f"{column}_heard": described.heard})
    condition, _ = pd.factorize(trials["condition"])
    trials, violations = with_kinds(trials, sides, condition, moves, read.scale)
    scale = Scale.of(read.scale, trials["answer"].to_numpy())
    facts = {
        "source": read.source,
        "missed": read.missed,
        "notes": list(read.table.grid.origin.notes),
    }
    return WordAnswers(trials, violations, training, scale, facts, variation)


def _with_conditions(
    training: Training, rows: pd.DataFrame, source: str, places: Mapping[str, str]
) -> pd.DataFrame:
    """Refuse responses that no training belongs to. `places` has where each condition is named."""
    known = training.conditions
    if "condition" not in rows:
        if len(known) > 1:
            raise InputError(
                f"{source}: the training has several conditions. Add a 'condition' column."
            )
        return rows.assign(condition=known[0])
    for name in rows["condition"].unique():
        place = places.get(name, source)
        if not training.names_conditions and name not in known:
            raise InputError(
                f"{place}: has the condition '{name}', but the training ({training.source}) has no "
                "'condition' column. Add one that says who saw which items."
            )
        if name not in known:
            raise InputError(
                f"{place}: the condition '{name}' is not in the training ({training.source}). "
                f"{suggestion(name, known)} A control group needs rows there too, with counts of 0."
            )
    return people_apart(rows)
