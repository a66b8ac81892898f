"""Explaining ratings by a grammar's penalties, and asking how much a group of constraints counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayesphon import progress
from bayesphon.analyses.estimation import Estimate, check_keywords, estimate, evidence_facts, try_evidence
from bayesphon.analyses.evidence_table import verdict
from bayesphon.analyses.scoring import unwrap_grammar
from bayesphon.analyses.weighing import PhonotacticFit, WordSource, reading_of
from bayesphon.behavior.penalties import Hobbled, Penalties, biased_learner
from bayesphon.behavior.rating_checks import refuse_reversed
from bayesphon.behavior.rating_files import Ratings, read_ratings
from bayesphon.behavior.ratings import MANY, RatingsDesign
from bayesphon.carrying import Carried
from bayesphon.errors import ConvergenceError, InputError
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling
from bayesphon.inference.evidence import rank
from bayesphon.phonotactics import Grammar, read_lexicon
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.frequencies import read_counts_as
from bayesphon.phonotactics.models import DEFAULT_SIGMA, Likelihood
from bayesphon.phonotactics.words import encode
from bayesphon.results import Result
from bayesphon.results.pointwise import add_pointwise

FREE, LEARNER = "free factor", "bias in the learner"


class RatingsFit(Result):
    """Ratings explained by a grammar.

    Its tables are `parameters`, `words` and `effects` (of participants and items); with participants' slopes,
    `spreads`; with a grammar, `constraints`; with groups, `factors` and `comparison`;
    and with a lexicon, `learner`.
    """

    kind = "ratings"

    def findings(self) -> list[str]:
        facts, said = self.facts, []
        for row in self.tables.get("factors", pd.DataFrame()).itertuples():
            said.append(
                f"The constraints in '{row.group}' count for {row.factor:.2f} of their weight (95% interval "
                f"{row.low:.2f} to {row.high:.2f}; the prior is uniform from 0 to {self.settings['max_factor']:g})."
            )
        if (comparison := self.tables.get("comparison")) is not None:
            evidence = comparison.set_index("hypothesis")["log_evidence"]
            said += [
                f"A free factor has a log Bayes factor of {evidence[FREE] - evidence['factor 1']:.2f} against full "
                f"weight (factor 1), and of {evidence[FREE] - evidence['factor 0']:.2f} against none (factor 0).",
                verdict(comparison, "ratings"),
            ]
        if "learner" in self.tables:
            sigma, share = (
                self.tables["learner"].set_index("parameter").loc[n] for n in ("group_sigma", "weight_share")
            )
            said.append(
                f"As a bias during learning, those constraints' sigma is {sigma['value']:.3f} ({sigma['low']:.3f} to "
                f"{sigma['high']:.3f}), which leaves them {share['value']:.2f} of their weight."
            )
        if "no_evidence" in facts:
            said.append(f"The fit has converged, but there is no log evidence. {facts['no_evidence']}")
        if "spreads" in self.tables:
            said.append("Each participant has their own slopes, so the intervals are for the population.")
        if facts.get("correlation") is not None:
            said.append(f"The words' mean ratings correlate {facts['correlation']:.2f} with their penalties.")
        missed = f" {facts['missed']:,} blank ones were left out." if facts["missed"] else ""
        return [*said, f"The {facts['n']:,} ratings were treated as {self.settings['scale']}.{missed}"]


def fit_ratings(
    ratings: Source,
    grammar: Grammar | PhonotacticFit | None = None,
    *,
    hobble: Mapping[str, Sequence[str]] | None = None,
    covariates: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    slopes: bool = True,
    scale: str | None = None,
    max_factor: float = 1.0,
    lexicon: WordSource | None = None,
    sigma: float = DEFAULT_SIGMA,
    **options: Unpack[Sampling],
) -> RatingsFit:
    """Fit ratings that fall with the words' penalties, with crossed effects of participants and items.

    Args:
        ratings: A path or DataFrame with `word` and `rating`, and perhaps `participant`, `item` and covariates.
        grammar: A weighted grammar; or a fit, whose posterior uncertainty is carried along. With None, only the
            covariates predict.
        hobble: Groups of constraints, by name. Each group's weights are multiplied by a factor that is inferred.
        covariates: Columns of `ratings`. "a:b" is an interaction.
        columns: The headers that play the standard roles, as in `{"participant": "userCode"}`.
        slopes: Give each participant their own slopes, as well as their own intercept.
        scale: "continuous", "ordinal" or "binary". By default two values are binary, and whole numbers with up to 11
            values ordinal.
        max_factor: Each factor's prior is uniform from 0 to this.
        lexicon: Also test a bias inside the learner. All hypotheses then use weights learned from this lexicon.
        sigma: That learner's usual prior is `normal(0, sigma)`.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.
    """
    check_keywords(fit_ratings, options)
    data = read_ratings(ratings, as_list(covariates), scale, columns)
    word, spellings = pd.factorize(data.trials["word"])
    settings: dict[str, Any] = {
        "ratings": data.table.grid.name,
        "scale": data.scale,
        "covariates": ", ".join(data.covariates) or None,
        "slopes": slopes,
        **options,
    }
    if not (0 < max_factor < np.inf and 0 < sigma < np.inf):
        raise InputError("The largest factor and the learner's sigma must both be finite and above 0.")
    if (hobble and grammar is None) or (lexicon is not None and not hobble):
        raise InputError("Hobbling needs a grammar, and a bias in the learner needs a group to hobble.")
    if grammar is None:
        design = RatingsDesign(data, word, {}, slopes=slopes)
        design.check_identified({})
        found = estimate(design.model(None, []), "auto", options)
        words = _words(design, found, np.zeros(len(spellings)))
        return _result(design, found, settings, try_evidence(found, None, options), {}, words)

    constraints = grammar if isinstance(grammar, Grammar) else unwrap_grammar(grammar)[0]
    groups, membership = list(hobble or {}), _membership(constraints, hobble or {})
    first = np.unique(word, return_index=True)[1]
    encoded = encode(spellings, constraints.chart, settings["ratings"], lambda i: data.place(int(first[i])))
    counts = violations(constraints.constraints, encoded).toarray()
    for name, members in zip(groups, membership[1:], strict=True):
        if not (counts @ members).any():
            raise InputError(
                f"{settings['ratings']}: no rated word violates a constraint of the group '{name}', so the ratings say "
                "nothing about its factor. Check the group and the transcriptions."
            )
    rivals: dict[str, Penalties] = {}
    if lexicon is None:
        weighted, draws = unwrap_grammar(grammar)
        draws = weighted.weights[None] if draws is None else draws
    else:
        words = read_counts_as(read_lexicon(lexicon, constraints.chart), reading_of(grammar))[0]
        likelihood = Likelihood(constraints, words)
        rivals[LEARNER], weights = biased_learner(likelihood, counts, membership[0] == 0, sigma)
        draws, settings = weights[None], settings | {"lexicon": likelihood.lexicon.source, "sigma": sigma}
    parts = (membership * draws.mean(axis=0)) @ counts.T  # [1 + group, word]
    part_names = ["penalty", *(f"group {name}" for name in groups)]
    design = RatingsDesign(data, word, dict(zip(part_names, parts, strict=True)), slopes=slopes)
    design.check_identified(_predictors(groups, parts))
    predictors = np.column_stack([parts.sum(axis=0)[word], data.covariates])
    refuse_reversed(settings["ratings"], data.trials["rating"].to_numpy(), word, predictors)

    used = counts.any(axis=0)
    free = Hobbled(
        Carried.of(draws[:, used]), counts[:, used].astype(float), membership[:, used], max_factor, bool(groups)
    )
    with progress.stage(FREE if groups else ""):
        found = estimate(design.model(free, groups), "auto", options)
    tables = {}
    factors = np.ones(1)
    if groups:
        rivals = {f"factor {factor:g}": replace(free, factor=factor, free=False) for factor in (1.0, 0.0)} | rivals
        tables["factors"] = pd.DataFrame({"group": groups}).join(found.site("factor", "factor"))
        factors = np.append(factors, tables["factors"]["factor"])
        try:
            evidence, compared = _compare(design, found, rivals, options)
            tables |= compared
        except ConvergenceError as error:
            evidence = {"no_evidence": str(error)}
    else:
        evidence = try_evidence(found, None, options)
    words = _words(design, found, factors @ parts).assign(penalty=parts.sum(axis=0), hobbled_penalty=factors @ parts)
    by_group = pd.DataFrame(parts[1:].T, columns=groups)
    words["group"] = by_group.idxmax(axis=1).where(by_group.any(axis=1), "") if groups else ""
    tables["constraints"] = _constraints(constraints, draws.mean(axis=0), counts, factors @ membership, words)
    tables["constraints"].insert(1, "group", np.array(["", *groups])[membership.argmax(axis=0)][counts.any(axis=0)])
    settings |= {"grammar": constraints.source, "max_factor": max_factor}
    return _result(design, found, settings, evidence, tables, words)


def _membership(grammar: Grammar, hobble: Mapping[str, Sequence[str]]) -> np.ndarray:
    """[1 + group, constraint]: first the constraints in no group, then each group's."""
    membership = np.zeros((1 + len(hobble), len(grammar)))
    for row, (name, constraints) in enumerate(hobble.items(), 1):
        if not len(constraints):
            raise InputError(f"The group '{name}' names no constraint of {grammar.source}. List some.")
        listed = [constraints] if isinstance(constraints, str) else constraints
        membership[row, [grammar.require(text, f"The group '{name}'") for text in listed]] = 1
    for position in np.flatnonzero(membership.sum(axis=0) > 1)[:1]:
        raise InputError(f"{grammar.constraints[position]} is in two hobbled groups. Put it in one.")
    membership[0] = 1 - membership.sum(axis=0)
    return membership


def _predictors(groups: list[str], parts: np.ndarray) -> dict[str, np.ndarray]:
    """The parts of the penalty, under what to say if one adds nothing to those before it."""
    rest = "the words' penalties are all equal, or follow from the covariates, so no slope can be fitted."
    if groups:
        rest = (
            "the penalties from constraints outside the hobbled groups are all equal, or follow from the covariates. "
            "A factor is measured against those, so rate some words that violate other constraints."
        )
    group = (
        "the penalties from the group '{}' are all equal, or follow from the covariates and the other penalties, so "
        "the ratings say nothing about its factor. Rate words with and without its violations, or drop a covariate."
    )
    return dict(zip([rest, *map(group.format, groups)], parts, strict=True))


def _compare(
    design: RatingsDesign, free: Estimate, rivals: dict[str, Penalties], options: Sampling
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """The free factor's evidence as facts, and the tables that set it against its rivals."""
    evidences = {FREE: free.sampled.evidence()}
    tables = {}
    for name, penalties in rivals.items():
        with progress.stage(name):
            found = estimate(design.model(penalties, []), "auto", options)
            evidences[name] = found.sampled.evidence()
        if name == LEARNER:
            tables["learner"] = found.others(*MANY, "slope_sd")
    return evidence_facts(evidences[FREE]), {"comparison": rank(evidences), **tables}


def _words(design: RatingsDesign, found: Estimate, penalty: np.ndarray) -> pd.DataFrame:
    """Each word's mean rating, beside what the model expects from its penalty and covariates."""
    trials = design.ratings.trials
    extra = trials.assign(
        expected=design.expected(found.values, penalty), unpenalised=design.expected(found.values, 0 * penalty)
    )
    means = {name: (name, "mean") for name in ("rating", "expected", "unpenalised")}
    return extra.groupby("word", sort=False).agg(n=("rating", "size"), **means).reset_index()


def _constraints(
    grammar: Grammar, weights: np.ndarray, counts: np.ndarray, factors: np.ndarray, words: pd.DataFrame
) -> pd.DataFrame:
    """For each violated constraint, how far the words that violate it fall below a word that violates nothing.

    A word's fall is shared among its constraints as its penalty is; the model's miss on it goes to each in full.
    """
    rows, penalty = [], np.maximum(words["hobbled_penalty"].to_numpy(), 1e-12)
    fall, miss = (words["unpenalised"] - words["expected"]).to_numpy(), (words["expected"] - words["rating"]).to_numpy()
    for k in np.flatnonzero(counts.any(axis=0)):
        hit = counts[:, k] > 0
        predicted = np.mean((fall * weights[k] * factors[k] / penalty)[hit])
        error = miss.std() / np.sqrt(hit.sum())
        rows.append(
            (
                grammar.names[k],
                weights[k],
                int(hit.sum()),
                predicted,
                predicted + np.mean(miss[hit] / counts[hit, k]),
                error,
            )
        )
    return pd.DataFrame(rows, columns=["constraint", "weight", "words", "predicted_effect", "observed_effect", "se"])


def _result(
    design: RatingsDesign,
    found: Estimate,
    settings: dict[str, Any],
    evidence: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    words: pd.DataFrame,
) -> RatingsFit:
    data: Ratings = design.ratings
    main: dict[str, pd.DataFrame] = {name: tables.pop(name) for name in ("factors", "comparison") if name in tables}
    main |= {"parameters": found.others(*MANY, "slope_sd"), "words": words.drop(columns="unpenalised"), **tables}
    if design.slope_names:
        labels = pd.DataFrame({"by": "participant", "predictor": design.slope_names})
        main["spreads"] = labels.join(found.site("slope_sd", "spread"))
    if len(effects := found.others(*(set(found.values) - set(MANY)), "word_penalty")):
        main["effects"] = effects
    facts = {"n": len(data.trials), "missed": data.missed, **evidence, **found.facts}
    if "hobbled_penalty" in words:
        facts["correlation"] = float(words["rating"].corr(words["hobbled_penalty"]))
    tree = add_pointwise(found.sampled.to_datatree(), design.pointwise(), settings.get("seed", 0))
    return RatingsFit(settings, facts, main, tree)
