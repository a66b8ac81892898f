"""Wug tests: which constraints speakers weigh more, or less, than their lexicon does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Unpack

import numpy as np
import pandas as pd

from bayesphon.errors import listing
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Evidence, Sampling, rank
from bayesphon.inference.diagnostics import INTERVAL
from bayesphon.inference.identification import identify
from bayesphon.results.comparison import RANKING, READING, verdict
from bayesphon.results.estimate import Estimate, check_keywords, conditional, estimate
from bayesphon.results.parts import Drawing, Part, Section, Table
from bayesphon.results.weights import COMBINATIONS, combination_tables
from bayesphon.runtime import progress
from bayesphon.tableaux.analyses.fit import Fit, check_cells, labels_to_read
from bayesphon.tableaux.analyses.predict import GrammarSource, Prediction, as_fit, lexicon_of
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.departures import SHIFT_SD, Departure
from bayesphon.tableaux.model.family import FamilyLike
from bayesphon.tableaux.model.grammar import GrammarModel, read_answers
from bayesphon.tableaux.model.prediction import log_likelihood_at
from bayesphon.tableaux.read.proportions import require_counts, with_observations
from bayesphon.tableaux.read.sets import ConstraintSets, read_constraint_groups
from bayesphon.tableaux.summary import description
from bayesphon.tableaux.summary.result import MODEL_CAPTIONS
from bayesphon.tableaux.variation import data_facts

AS_IS = "grammar as it is"
TEMPERED = "temperature"
SHIFTED = "temperature and shifts"
GROUPED = "temperature and group shifts"
_CLEAR_OF_ZERO = 2.0  # standard deviations; a lighter weight says nothing about a ratio
_LEAST_RATIO = 0.01
_SHIFTS = (
    "A shift is how much more weight speakers give a constraint than the grammar does, once the "
    "temperature has allowed for responses being noisier all round. The temperature is the one "
    "that fits the median constraint, so that constraint's shift is often exactly 0. Constraints "
    "that do the same work share their shifts."
)
_ANCHORING = (
    "Shifts are measured from the temperature that fits the median constraint, and that "
    "temperature is given as its posterior median."
)


class WugTest(Prediction):
    """How speakers' weights depart from a grammar's.

    Besides a `Prediction`'s tables it has `shifts`, `comparison`, and perhaps `group_shifts` and
    `combinations`.
    """

    command = "wug"
    captions: ClassVar[Mapping[str, str]] = {
        **MODEL_CAPTIONS,
        "comparison": RANKING,
        "combinations": COMBINATIONS,
        "shifts": "How much more weight speakers give each constraint than the grammar does.",
        "group_shifts": "The shift of each group of constraints.",
    }

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"shift_sd": SHIFT_SD, "anchoring": [_ANCHORING]}

    def departure_findings(self) -> list[str]:
        return _shift_sentences(self.tables) + super().departure_findings()

    def departure_methods(self, tempered: str) -> list[str]:
        sd = self.constants["shift_sd"]
        grouped = (
            "; and that with one shift for each group" if "group_shifts" in self.tables else ""
        )
        return [
            f"We compared accounts of the responses: the grammar as it is; its weights {tempered}; "
            f"that with a Normal(0, {sd:g}) shift for each constraint{grouped}.",
            *self.constants["anchoring"],
            "The sampling figures are those of the account with a shift for each constraint.",
        ]

    def sections(self) -> list[Section]:
        tables = self.tables
        caption = "Each shift's mean and 95% interval. Right of 0 is over-learned."
        picture = Drawing("shifts", caption)
        parts: list[Part] = [_SHIFTS, picture, Table(tables["shifts"], "shifts")]
        further = {
            "group_shifts": "With one shift for each group",
            "combinations": "The sums of shifts that the responses identify",
        }
        parts += [
            Table(tables[name], name, text) for name, text in further.items() if name in tables
        ]
        evidence = Section("Evidence", [READING, Table(tables["comparison"])])
        return [Section("Over- and under-learning", parts), evidence, *super().sections()]


def _shift_sentences(tables: Mapping[str, pd.DataFrame]) -> list[str]:
    shifts = tables["shifts"]
    said = []
    for label in ("over-learned", "under-learned"):
        names = shifts["constraint"][shifts["verdict"] == label]
        said.append(f"Clearly {label}: {listing(names) or 'none'}.")
    if "combinations" in tables:
        names = shifts["constraint"][shifts["identified"] == "in combination"]
        said.append(
            f"The responses identify the shifts of {listing(names)} only in sums (see "
            "combinations.csv), so each one's own shift and verdict rest partly on the prior."
        )
    for row in tables.get("group_shifts", pd.DataFrame()).itertuples():
        said.append(
            f"The group '{row.group}' is shifted by {row.shift:.2f} (95% interval {row.low:.2f} to "
            f"{row.high:.2f}): {row.verdict}."
        )
    return [*said, verdict(tables["comparison"], "responses")]


class _Shifts(NamedTuple):
    """Draws of how speakers' weights depart from the grammar's."""

    temperature: np.ndarray  # [draw]
    shift: np.ndarray  # [draw, constraint]


def wug_test(
    grammar: GrammarSource,
    responses: Source | Tableaux,
    *,
    test: Source | Tableaux | None = None,
    groups: ConstraintSets | None = None,
    columns: Mapping[str, str] | None = None,
    by: str | Sequence[str] | None = None,
    covariates: str | Sequence[str] = (),
    pooled: bool = False,
    observations: float | None = None,
    cells: str | None = None,
    family: FamilyLike | None = None,
    **options: Unpack[Sampling],
) -> WugTest:
    """Find which constraints speakers weigh more, or less, than a lexicon's grammar does.

    A shift is measured from the grammar at the temperature that fits the median constraint. The
    evidence compares the grammar as it is, with a LogNormal(0, 1) temperature, and with
    Normal(0, 2) shifts as well.

    Args:
        grammar, family: As for `predict`.
        responses: Tableaux with the frequencies of speakers' answers; or, with `test`, trials.
        test: The trials' tableaux.
        groups: Each group's constraints, or a table of `constraint` and `group`. Also gives each
            group one shift.
        columns, by, covariates, pooled, observations, cells: As for `fit`.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `WugTest`, whose `summary()` has each constraint's `shift`, interval and `verdict`.
    """
    check_keywords(wug_test, options)
    grammar = as_fit(grammar, family)
    covariates = as_list(covariates)
    labels = labels_to_read(as_list(by), covariates, cells)
    answers = grammar.align(read_answers(responses, test, columns, labels, covariates))
    answers = with_observations(answers, observations)
    require_counts(answers)
    check_cells(answers, cells)
    model = GrammarModel(
        answers, by=by, covariates=covariates, pooled=pooled, family=grammar.family
    )
    members = {} if groups is None else read_constraint_groups(groups, answers)
    fits, evidences = _weigh_accounts(grammar, model, members, options)

    found = fits[SHIFTED]
    count = len(answers.constraints)
    status = model.identification.status[:count]
    alone = np.eye(count)[status == "yes"]
    shifts = _anchored(found, np.vstack([alone, model.identification.combinations[:, :count]]))
    own = _shift_table(shifts.shift, untested=status == "not tested").assign(identified=status)
    seed = options.get("seed", 0)

    tables = {"shifts": grammar.summary()[["constraint", "weight"]].join(own)}
    among_weights = identify(model.layout.contrasts()[:count, :count])
    tables |= combination_tables(among_weights, answers.constraints, shifts.shift)
    if members:
        tables["group_shifts"] = _group_table(fits[GROUPED], members, model)
    tables["comparison"] = rank(evidences)
    tables |= description.checked_model_tables(model, found, seed, cells)
    tables["weights"] = grammar.summary()
    tables["parameters"] = _temperature_table(shifts, fits[TEMPERED])
    facts = data_facts(answers, model.variation) | found.facts
    tree = _with_shifts(description.model_tree(model, found, seed), shifts)
    return WugTest({**model.settings(), **options}, facts, tables, tree)


def _weigh_accounts(
    grammar: Fit, model: GrammarModel, members: dict[str, np.ndarray], options: Sampling
) -> tuple[dict[str, Estimate], dict[str, Evidence]]:
    """Each account's fit, unless it has no parameter, and its evidence."""
    count = len(model.tableaux.constraints)
    lexicon = lexicon_of(grammar)
    unshifted = np.zeros((count, count))  # every account has one shape, and so one compilation
    accounts = {
        AS_IS: Departure(lexicon, tempered=False, members=unshifted),
        TEMPERED: Departure(lexicon, tempered=True, members=unshifted),
        SHIFTED: Departure(lexicon, tempered=True, members=np.eye(count)),
    }
    if members:
        by_group = np.vstack([*members.values(), unshifted[len(members) :]])
        accounts[GROUPED] = Departure(lexicon, tempered=True, members=by_group)
    nothing_varies = lexicon.fixed and model.variation.pooled and not model.variation.slopes
    fits = {}
    evidences = {}
    for name, account in accounts.items():
        if name == AS_IS and nothing_varies:
            exact = log_likelihood_at(model.layout, {"weight": grammar.weight_draws()})
            evidences[name] = Evidence(exact, 0.0, model.tableaux.observations)
            continue
        with progress.stage(name):
            fits[name] = estimate(account.model(model), "auto", options)
            evidences[name] = _given_lexicon(fits[name], account, grammar)
    return fits, evidences


def _temperature_table(shifts: _Shifts, tempered: Estimate) -> pd.DataFrame:
    """That of the shifts; or, if they are measured from the grammar as it is, that without them."""
    draws = shifts.temperature if np.ptp(shifts.temperature) else tempered.values["temperature"]
    table = _summary(draws[:, None], "value")
    table["value"] = np.median(draws)  # a ratio has a long tail
    table.insert(0, "parameter", "temperature")
    return table


def _with_shifts(tree: Any, shifts: _Shifts) -> Any:
    weights = tree["posterior/weight"]
    tree["posterior/shift"] = weights.copy(data=shifts.shift.reshape(weights.shape))
    scalar = weights.isel(constraint=0, drop=True)
    tree["posterior/temperature"] = scalar.copy(data=shifts.temperature.reshape(scalar.shape))
    return tree


def _given_lexicon(found: Estimate, account: Departure, grammar: Fit) -> Evidence:
    evidence = found.sampled.evidence()
    if account.lexicon.refitted is None:
        return evidence
    facts = grammar.facts
    alone = replace(evidence, log_evidence=facts["log_evidence"], se=facts["log_evidence_se"])
    return conditional(evidence, alone)


def _anchored(found: Estimate, anchors: np.ndarray) -> _Shifts:
    """Split the speakers' weights into a temperature and shifts, so the median anchor has none.

    An anchor is a set of constraints. Any temperature can be made up for by shifts. Left to their
    priors, one badly learned constraint would raise the temperature, and make all the others look
    over-learned.
    """
    grammar = found.sampled.draws("grammar_weight")
    speakers = found.sampled.draws("weight")
    sums = grammar @ anchors.T
    usable = np.abs(sums.mean(axis=0)) > _CLEAR_OF_ZERO * sums.std(axis=0)
    ratios = (speakers @ anchors.T)[:, usable] / sums[:, usable]
    if usable.sum() < 2:
        ratios = np.ones((len(grammar), 1))
    elif usable.sum() % 2 == 0:  # of two middle ratios, the one nearer to 1 is taken
        ratios = np.column_stack([ratios, np.ones(len(grammar))])
    ratio = np.maximum(np.median(ratios, axis=1), _LEAST_RATIO)
    return _Shifts(1 / ratio, speakers - ratio[:, None] * grammar)


def _group_table(
    found: Estimate, members: dict[str, np.ndarray], model: GrammarModel
) -> pd.DataFrame:
    """Each group's shift, from the constraints in no group or, failing those, the median group."""
    count = len(model.tableaux.constraints)
    tested = ~model.identification.untested[:count]
    groups = np.array(list(members.values())) & tested
    rest = tested & ~groups.any(axis=0)
    sizes = groups.sum(axis=1)
    # The rest have no shift. Given twice, they count as enough to measure a temperature by.
    anchors = np.array([rest, rest]) if rest.any() else groups[sizes > 0]
    means = _anchored(found, anchors).shift @ groups.T / np.maximum(sizes, 1)
    violations = model.layout.design.candidates.violations @ groups.T.astype(float)
    cancels = ~violations.any(axis=0)
    table = pd.DataFrame({"group": list(members), "constraints": sizes})
    return table.join(_shift_table(means, untested=cancels))


def _shift_table(shifts: np.ndarray, *, untested: np.ndarray) -> pd.DataFrame:
    shifts = shifts.round(9)  # the median constraint's shift is exactly 0
    table = _summary(shifts, "shift")
    table["p_over"] = (1 + np.sign(shifts).mean(axis=0)) / 2
    cases = [untested, table["low"] > 0, table["high"] < 0]
    verdicts = ["not tested", "over-learned", "under-learned"]
    return table.assign(verdict=np.select(cases, verdicts, "unclear"))


def _summary(draws: np.ndarray, name: str) -> pd.DataFrame:
    low, high = np.quantile(draws, INTERVAL, axis=0)
    return pd.DataFrame({name: draws.mean(axis=0), "low": low, "high": high})
