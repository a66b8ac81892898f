"""Weighing learners against a learning experiment: `compare` with responses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesphon.errors import ConvergenceError, InputError, check_choice, suggestion
from bayesphon.files import Source
from bayesphon.inference import Evidence, Sampling, rank, sample
from bayesphon.inference.posterior import quick_evidence
from bayesphon.kit.priors import Prior, WeightPrior
from bayesphon.kit.priors.binding import prior_data_model
from bayesphon.learning.analyses.findings import FREE_BIAS
from bayesphon.learning.analyses.result import ExperimentComparison
from bayesphon.learning.analyses.tables import describe_block
from bayesphon.learning.answers.base import Answers
from bayesphon.learning.answers.read import Read, as_answers, read_responses, rows_of
from bayesphon.learning.experiment import Block, Experiment, Learner, exposure_range, moves_of
from bayesphon.learning.exposure import HOLDING, Exposure, changed_range, check_exposure
from bayesphon.learning.learners import RATIO_SD, FreeBias, Path
from bayesphon.learning.sharing import Sharing, all_apart, sharing_of
from bayesphon.learning.training import Training
from bayesphon.results.estimate import evidence_facts, evidence_given
from bayesphon.results.hypotheses import (
    AS_GIVEN,
    WIDTHS,
    Hypothesis,
    Part,
    Variant,
    require_proper,
    total,
    weigh_hypotheses,
)
from bayesphon.runtime import progress
from bayesphon.tableaux.data import Tableaux, label_name
from bayesphon.tableaux.model.layout import POOLED
from bayesphon.tableaux.summary import description

LEARNERS = ("map", "posterior")
NO_BIAS = "no bias"  # the name of a lone prior that has none of its own
# Doubling every sigma equals quadrupling the exposure, so with the exposure inferred it is these
# that can matter.
_ASSUMPTIONS = (
    Variant("a narrower range of exposures", exposure_range="narrower"),
    Variant("a wider range of exposures", exposure_range="wider"),
    Variant("half the response noise", noise_factor=0.5),
    Variant("twice the response noise", noise_factor=2.0),
)
_RATIO_WIDTHS = (
    Variant("a narrower prior on the bias", ratio_factor=0.5),
    Variant("a wider prior on the bias", ratio_factor=2.0),
)
_DRAWS = 500  # a chain, by default


class Rival(NamedTuple):
    """A hypothesis: a prior over all of a training's constraints."""

    training: Training
    prior: WeightPrior
    bias: FreeBias | None = None


class Asked(NamedTuple):
    """The arguments of `compare` that describe an experiment."""

    responses: Source | Tableaux
    test: Source | Tableaux | None
    columns: Mapping[str, str] | None
    pooled: bool
    observations: float | None
    exposure: Exposure | None
    learner: str
    apart: Sequence[str]
    cells: str | None


def named_priors(priors: Mapping[str, Prior] | None, groups: object) -> Mapping[str, Prior]:
    """With none given there is one, the default. Beside a free bias, it needs a name."""
    priors = {"": None} if priors is None else priors
    if groups is None:
        return priors
    if not isinstance(priors, Mapping) or not priors:
        raise InputError("Give each prior its hypothesis' name, as in {'unbiased': prior}.")
    return {name or NO_BIAS: prior for name, prior in priors.items()}


def refuse_unasked(exposure: Exposure | None, **options: Any) -> None:
    """Those that mean nothing without responses."""
    given = [name for name, value in options.items() if not _is_empty(value)]
    if exposure is not None and check_exposure(exposure) != (1, 1):
        given.append("exposure")
    if given:
        raise InputError(f"--{given[0]} belongs to a learning experiment. Give the responses too.")


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, list | tuple | dict) and not value)


def with_free_bias(
    rivals: Mapping[str, Rival], groups: Mapping[str, np.ndarray] | None
) -> tuple[dict[str, Rival], dict[str, Any]]:
    """Add the first rival with a ratio on each group's sigmas. Also gives the settings for that.

    A ratio is against the constraints in no group; or if there are none, against the last group.
    """
    if groups is None:
        return dict(rivals), {}
    if FREE_BIAS in rivals:
        raise InputError(f"With groups, the name '{FREE_BIAS}' is taken. Rename that hypothesis.")
    free = dict(groups)
    baseline = None
    if np.any(list(groups.values()), axis=0).all():
        baseline, _ = free.popitem()
    if not free:
        raise InputError(
            f"The group '{baseline}' has every constraint, so there are no others to be biased "
            "against. Leave some out, or put them in a second group."
        )
    name, first = next(iter(rivals.items()))
    descriptions = dict(first.prior.descriptions)
    constraints = np.array(first.training.constraints, object)
    for group, members in free.items():
        for constraint in descriptions.keys() & set(constraints[members]):
            descriptions[constraint] += f"; sigma × the ratio of '{group}'"
    bias = FreeBias(np.array(list(free.values()), float), tuple(free))
    rival = Rival(first.training, replace(first.prior, descriptions=descriptions), bias)
    settings = {
        "of": name,
        "groups": {group: constraints[members].tolist() for group, members in groups.items()},
        "baseline": baseline,
        "sd": RATIO_SD,
    }
    return {**rivals, FREE_BIAS: rival}, {"free_bias": settings}


def learners_of(
    rivals: Mapping[str, Rival], conditions: list[str], options: Sampling
) -> dict[str, Learner]:
    require_proper({name: rival.prior for name, rival in rivals.items()})
    return {
        name: Learner(rival.training, conditions, rival.prior.joint, options, rival.bias)
        for name, rival in rivals.items()
    }


def experiment_settings(
    rivals: Mapping[str, Rival], answers: Answers, sharing: Sharing, parted_by: list[str]
) -> dict[str, Any]:
    """What a result records of the model, for its findings and its methods."""
    experiment = {
        "sharing": sharing,
        "parted_by": parted_by,
        "answers": answers.kind,
        "response_model": answers.sentences(),
    }
    native = {name: rival.prior.origin for name, rival in rivals.items() if rival.prior.origin}
    return {"experiment": experiment} | ({"native": native} if native else {})


def compare_learners(
    rivals: Mapping[str, Rival],
    asked: Asked,
    settings: dict[str, Any],
    sensitivity: bool | Collection[str],
    options: Sampling,
) -> ExperimentComparison:
    """Rank hypotheses by p(responses | training, prior)."""
    check_choice("learner", asked.learner, LEARNERS)
    options = {
        **options,
        "draws": options.get("draws") or min(_DRAWS, options.get("max_draws", _DRAWS)),
    }
    training = next(iter(rivals.values())).training
    read = read_responses(
        training,
        asked.responses,
        test=asked.test,
        columns=asked.columns,
        observations=asked.observations,
        labels=[*asked.apart, *([asked.cells] if asked.cells else [])],
    )
    rows = rows_of(read)
    cells = _cells_column(read, asked.cells)
    sharing, parted_by = sharing_of(training, rows, read.source, asked.apart)
    learners = learners_of(rivals, rows["condition"].unique().tolist(), options)
    exposure, derived = _exposure(asked, learners)

    moves = moves_of(list(learners.values()), strict=asked.learner == "map")
    trainings = {id(rival.training): rival.training for rival in rivals.values()}
    experiments = {
        key: Experiment(as_answers(read, own, moves, POOLED if asked.pooled else None), moves)
        for key, own in trainings.items()
    }
    contenders = {
        name: _Contender(experiments[id(one.training)], one, asked.learner, exposure, cells)
        for name, one in learners.items()
    }
    answers = experiments[id(training)].answers
    facts = answers.facts()
    if isinstance(read, Tableaux):
        facts |= description.impossible_facts(read, *(own.family for own in trainings.values()))
    settings = settings | experiment_settings(rivals, answers, sharing, parted_by)
    settings |= {
        "responses": read.source,
        "exposure": list(exposure),
        **derived,
        "learner": asked.learner,
        "variation": answers.variation.to_dict(),
    }

    variants = _ASSUMPTIONS if exposure[0] < exposure[1] else WIDTHS
    result = weigh_hypotheses(
        ExperimentComparison,
        {
            name: Hypothesis(rivals[name].prior, partial(one.parts, sharing))
            for name, one in contenders.items()
        },
        settings=settings,
        facts=facts,
        sensitivity=sensitivity,
        options=options,
        variants=(*variants, *_RATIO_WIDTHS),
    )
    tables = dict(result.tables)
    if len(sharing) < len(answers.conditions):
        tables |= _apart_tables(contenders, tables["conditions"], options)
    if "bias" in tables:
        tables["bias"] = _bias_table(tables["bias"], settings["free_bias"]["baseline"])
    return replace(result, tables=tables)


@dataclass(frozen=True, eq=False)
class _Contender:
    """One hypothesis' models of the responses."""

    experiment: Experiment
    learner: Learner
    kind: str  # of learner
    exposure: tuple[float, float]
    cells: str | None

    def parts(self, sharing: Sharing, variant: Variant) -> list[Part]:
        """None, if the variant changes nothing in it."""
        seed = self.learner.options.get("seed", 0)
        parts = []
        for block in self.blocks(sharing, variant):
            describe = partial(describe_block, self.experiment, block, self.cells, seed)
            parts.append(Part(block.label, block.model, block.given, describe))
        return parts

    def blocks(self, sharing: Sharing, variant: Variant) -> list[Block]:
        learner = self.learner
        if variant.ratio_factor != 1:
            if learner.bias is None:
                return []
            bias = replace(learner.bias, sd=learner.bias.sd * variant.ratio_factor)
            learner = learner.with_bias(bias)
        if self.kind == "posterior":
            prior = variant.changed(learner.prior)
            if prior is None:
                return []
            changed = replace(learner, prior=prior)
            return self.experiment.posterior_blocks(changed, sharing, self.exposure[0])
        low, high = changed_range(self.exposure, variant.exposure_range)
        scale = variant.sigma_factor**2  # to a MAP learner, that is all a factor on the sigmas does
        exposure = (scale * low, scale * high)
        blocks = self.experiment.map_blocks(
            learner, self._path, sharing, exposure, variant.noise_factor
        )
        given = prior_data_model(learner.prior)
        return [block._replace(given=given) for block in blocks]

    @cached_property
    def _path(self) -> Path:
        return self.learner.path(self.exposure)


def choose_exposure(
    exposure: Exposure | None, learners: Mapping[str, Learner]
) -> tuple[tuple[float, float], dict[str, Any]]:
    """The MAP learner's range; and unless it was given, the settings that say how it was found."""
    if exposure is not None:
        return check_exposure(exposure), {}
    found = exposure_range(list(learners.values()))
    held = {name: one.course.held for name, one in learners.items() if one.course.held}
    return found.exposure, {"range": {"progress": found.progress, "held": held, "holding": HOLDING}}


def _exposure(
    asked: Asked, learners: Mapping[str, Learner]
) -> tuple[tuple[float, float], dict[str, Any]]:
    if asked.learner == "map":
        return choose_exposure(asked.exposure, learners)
    low, high = check_exposure(1.0 if asked.exposure is None else asked.exposure)
    if low != high:
        raise InputError(
            "The posterior learner needs a fixed exposure, such as --exposure 100: its "
            "normaliser changes with the exposure. To infer the exposure, use the MAP learner."
        )
    if any(learner.bias is not None for learner in learners.values()):
        raise InputError(
            "The posterior learner's normaliser changes with the size of a bias, so it cannot "
            "infer that. With --groups, use the MAP learner."
        )
    return (low, high), {}


def _cells_column(read: Read, name: str | None) -> str | None:
    """Refuse an unknown column now, and not after the fit."""
    if name is None:
        return None
    if isinstance(read, Tableaux):
        return read.label_column(name)
    columns = {column.casefold(): column for column in read.trials if column != "answer"}
    if found := columns.get(f"given_{name}".casefold()) or columns.get(label_name(name).casefold()):
        return found
    hint = suggestion(name, filter(None, read.table.header))
    raise InputError(
        f"{read.table.header_place}: there is no column '{name}' for the cells. {hint}"
    )


def _apart_tables(
    contenders: Mapping[str, _Contender], conditions: pd.DataFrame, options: Sampling
) -> dict[str, pd.DataFrame]:
    """`apart`, the ranking if conditions shared nothing; and `conditions`, with each one's part."""
    evidences = {}
    rows = []
    for name, contender in contenders.items():
        blocks = contender.blocks(all_apart(contender.experiment.conditions), AS_GIVEN)
        with progress.stage(f"{name}, with every condition apart"):
            each = [_evidence_alone(block, options) for block in blocks]
        found = [evidence for evidence in each if evidence is not None]
        if len(found) == len(each):
            evidences[name] = replace(total(found), observations="")
        for block, evidence in zip(blocks, each, strict=True):
            if block.label and evidence is not None:
                rows.append(
                    {"hypothesis": name, "condition": block.label, **evidence_facts(evidence)}
                )
    keys = ["hypothesis", "condition"]
    alone = pd.DataFrame(rows, columns=[*keys, "log_evidence", "log_evidence_se"])
    filled = conditions.set_index(keys).fillna(alone.set_index(keys).astype(float)).reset_index()
    return {"conditions": filled} | ({"apart": rank(evidences)} if evidences else {})


def _evidence_alone(block: Block, options: Sampling) -> Evidence | None:
    """None where that would hold up the result itself."""
    with progress.stage(block.label):
        try:
            joint = quick_evidence(block.model, **options)
            if joint is None and block.varies and len(block.seated) > 1:
                return None
            joint = joint or sample(block.model, **options).evidence()
            return evidence_given(joint, block.given, options)
        except ConvergenceError:
            return None


def _bias_table(ratios: pd.DataFrame, baseline: str | None) -> pd.DataFrame:
    table = ratios.drop(columns="hypothesis")
    if baseline is None:
        return table
    fixed = pd.DataFrame([{"group": baseline, "ratio": 1.0, "low": 1.0, "high": 1.0}])
    return pd.concat([table, fixed], ignore_index=True)
