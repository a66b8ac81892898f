"""Weighing rival priors and families against tableaux, or against a learning experiment."""

import inspect
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

from bayesphon.errors import InputError, check_choice
from bayesphon.files import Source
from bayesphon.files.columns import as_list
from bayesphon.inference import Sampling
from bayesphon.kit.priors import Prior
from bayesphon.learning.analyses.findings import FREE_BIAS
from bayesphon.learning.analyses.rivals import (
    LEARNERS,
    Asked,
    Rival,
    compare_learners,
    named_priors,
    refuse_unasked,
    with_free_bias,
)
from bayesphon.learning.exposure import HELD, Exposure
from bayesphon.learning.training import TableauTraining
from bayesphon.results import Result
from bayesphon.results.comparison import Comparison
from bayesphon.results.estimate import check_keywords
from bayesphon.results.hypotheses import check_hypotheses
from bayesphon.results.models import compare_results
from bayesphon.tableaux.analyses.compare import Bound, compare_priors
from bayesphon.tableaux.analyses.fit import labels_to_read
from bayesphon.tableaux.data import Tableaux
from bayesphon.tableaux.model.family import MAXENT, Family, FamilyLike, as_family
from bayesphon.tableaux.model.grammar import bind_to, require_frequencies
from bayesphon.tableaux.read.proportions import with_observations
from bayesphon.tableaux.read.sets import ConstraintSets, read_constraint_groups
from bayesphon.tableaux.read.tables import read_tableaux


class _Rival(NamedTuple):
    """What sets one hypothesis apart."""

    prior_name: str
    family: Family


def compare(
    tableaux: Source | Tableaux | Mapping[str, Result],
    priors: Mapping[str, Prior] | None = None,
    *,
    family: FamilyLike | Sequence[FamilyLike] = MAXENT.name,
    responses: Source | Tableaux | None = None,
    test: Source | Tableaux | None = None,
    columns: Mapping[str, str] | None = None,
    pooled: bool = False,
    observations: float | None = None,
    exposure: Exposure | None = None,
    learner: str = "map",
    apart: str | Sequence[str] = (),
    groups: ConstraintSets | None = None,
    cells: str | None = None,
    constraints: Mapping[str, Sequence[str]] | None = None,
    sensitivity: bool | Collection[str] = True,
    **options: Unpack[Sampling],
) -> Comparison:
    """Rank priors, families or finished results by their evidence.

    Args:
        tableaux: The data; or, with `responses`, what the learners were trained on. Or else, with
            no other argument, results of `infer`, `fit`, `weigh` or `fit_ratings` by name.
        priors: Each hypothesis' name and prior, in any form that `fit` takes, or from
            `native_prior`. Several families need none, and with `groups` one is enough.
        family: As for `fit`; or several, each of which is tried with each prior.
        responses: What people answered after training: tableaux; with `test`, a trial file; or
            judgements of words, which are the candidates of the training's one tableau. The
            evidence is then p(responses | training, prior).
        test: The trials' tableaux.
        columns: As for `fit`. They are columns of the responses, if there are any.
        pooled: Do not allow for differences between participants and between items.
        observations: As for `fit`, of the responses if there are any. Training may be proportions
            as it stands.
        exposure: What the training frequencies are multiplied by, or `(low, high)` for a
            log-uniform prior. By default it ranges from where no learner has moved to where all
            have finished; for the posterior learner, which cannot infer it, it is 1.
        learner: "map" keeps only its best grammar, as Wilson's (2006) does. "posterior" keeps its
            uncertainty.
        apart: Conditions share their exposure and noise, unless they differ in the training's
            `experiment` or in these columns. With "condition" they share nothing.
        groups: Each group's constraints, or a table of `group` and `constraint`. Adds the
            hypothesis "free bias": the first prior, with each group's sigmas times a ratio.
        cells: As for `fit`.
        constraints: For each hypothesis that uses only some of the constraints, which.
            Participants' deviations on the others stay, and so does Noisy Harmonic Grammar's noise.
        sensitivity: Also compare with every sigma halved and doubled or, if the exposure is
            inferred, with its range and the response noise changed; or the names of the hypotheses
            to do that for.
        options: `seed`, `chains`, `draws`, `max_draws` and `sampler`, as for `sample`.

    Returns:
        A `Comparison`. Its table `comparison` has the hypotheses from best to worst, each with its
        `log_evidence`, its `log_bayes_factor` against the best, and its `probability` from even
        odds. `weights` and `predictions` have each one's fit, and `sensitivity` the ranking under
        the changed assumptions. In a learning experiment, `cells` has what each `learner` predicts
        beside what was `observed`, and `bias` each group's `ratio`.

    Example, after `bayesphon example wug wug`:
        >>> priors = {"wide": bp.normal(0, 3), "narrow": bp.normal(0, 0.1)}
        >>> result = bp.compare("wug/lexicon.csv", priors, pooled=True, sensitivity=False)
        >>> result.summary()["hypothesis"].tolist()
        ['wide', 'narrow']
    """
    arguments = dict(locals())
    check_keywords(compare, options)
    if isinstance(tableaux, Mapping) and any(isinstance(one, Result) for one in tableaux.values()):
        _refuse_others(arguments)
        return compare_results(tableaux)
    apart = as_list(apart)
    is_experiment = responses is not None
    if not isinstance(tableaux, Tableaux) or (columns and not is_experiment):
        labels = apart if is_experiment else labels_to_read((), (), cells)
        own_columns = None if is_experiment else columns
        tableaux = read_tableaux(
            tableaux, labels=labels, columns=own_columns, optional=is_experiment
        )
    require_frequencies(tableaux)
    several = isinstance(family, Iterable) and not isinstance(family, str)
    listed: Any = family if several else [family or MAXENT]
    families = list(dict.fromkeys(map(as_family, listed))) or [MAXENT]
    priors = named_priors(priors, groups)
    if groups is None and (len(families) == 1 or not (isinstance(priors, Mapping) and priors)):
        check_hypotheses(priors)
    rivals = _rivals(priors, families)
    check_choice("learner", learner, LEARNERS)
    constraints = constraints or {}
    for name in constraints:
        check_choice("hypothesis", name, priors)
    if not isinstance(sensitivity, bool):
        for name in sensitivity:
            check_choice(
                "hypothesis", str(name), [*rivals, *([] if groups is None else [FREE_BIAS])]
            )
    settings = {"tableaux": tableaux.source, **options, **_family_settings(families)}

    bound = {}
    for name, rival in rivals.items():
        prior = priors[rival.prior_name]
        used = tableaux.select(constraints.get(rival.prior_name, tableaux.constraints))
        bound[name] = Bound(bind_to(used, prior, rival.family), used, rival.family)
    if responses is None:
        refuse_unasked(exposure, test=test, groups=groups, apart=apart)
        data = with_observations(tableaux, observations)
        return compare_priors(data, bound, pooled, cells, settings, sensitivity, options)

    trainings = {one: TableauTraining(tableaux, one) for one in families}
    # However great the exposure, a MAP learner must not move a weight that it lacks.
    held = {"sigma": HELD} if learner == "map" else {}
    learners = {
        name: Rival(trainings[one.family], one.among(tableaux, **held))
        for name, one in bound.items()
    }
    members = None if groups is None else read_constraint_groups(groups, tableaux)
    learners, bias_settings = with_free_bias(learners, members)
    asked = Asked(responses, test, columns, pooled, observations, exposure, learner, apart, cells)
    return compare_learners(learners, asked, settings | bias_settings, sensitivity, options)


def _refuse_others(arguments: dict[str, Any]) -> None:
    """Results are finished, so no option could change them."""
    defaults = inspect.signature(compare).parameters
    given = [name for name, one in defaults.items() if arguments[name] is not one.default]
    given = [name for name in given if name not in ("tableaux", "options", "sensitivity")]
    if given := given + list(arguments["options"]):
        raise InputError(
            f"These results are fitted already, so `{given[0]}` cannot apply. Leave it out."
        )


def _rivals(priors: Mapping[str, Prior], families: Sequence[Family]) -> dict[str, _Rival]:
    """The hypotheses, each named by whichever of its prior and its family differ from others'."""
    if len(families) == 1:
        return {str(name): _Rival(name, families[0]) for name in priors}
    rivals = {}
    for family in families:
        for prior_name in priors:
            name = f"{family.name}, {prior_name}" if len(priors) > 1 else family.name
            rivals[name] = _Rival(prior_name, family)
    return rivals


def _family_settings(families: Sequence[Family]) -> dict[str, Any]:
    if len(families) == 1:
        return {"family": families[0].name}
    return {"families": [family.name for family in families]}
