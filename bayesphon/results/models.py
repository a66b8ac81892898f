"""Finished results weighed against each other by their evidence."""

from collections.abc import Mapping
from importlib.metadata import version

import pandas as pd

from bayesphon.errors import InputError
from bayesphon.inference import Evidence, rank
from bayesphon.results.comparison import Comparison, joined_tree, node_name, stacked
from bayesphon.results.computation import estimation_sentences, evidence_sentences
from bayesphon.results.parts import Section
from bayesphon.results.prose import label, labels
from bayesphon.results.result import Result
from bayesphon.results.storage import versions_of
from bayesphon.results.weights import full_names


class ModelComparison(Comparison):
    """A `Comparison` of results. It has `priors` and `weights` for models that have weights."""

    def methods(self) -> list[str]:
        said = [f"We compared {labels(self.ranked)} by their evidence for the same data."]
        for name, sentences in self.constants["models"].items():
            said += [f"The model {label(name)} was as follows.", *sentences]
        return said + estimation_sentences(self) + evidence_sentences(self)

    def fit_sections(self) -> list[Section]:
        return super().fit_sections() if "weights" in self.tables else []

    def __repr__(self) -> str:
        return Result.__repr__(self)


def compare_results(results: Mapping[str, Result]) -> ModelComparison:
    results = {str(name): result for name, result in results.items()}
    _check(results)
    evidences = {}
    runs = []
    for name, result in results.items():
        facts = result.facts
        evidences[name] = Evidence(
            facts["log_evidence"], facts["log_evidence_se"], facts["observations"]
        )
        runs.append(
            {"hypothesis": name, "part": "", "node": node_name(name), **facts["diagnostics"]}
        )
    tables = {"comparison": rank(evidences)}
    tables |= stacked((name, _estimates(result)) for name, result in results.items())
    tables["diagnostics"] = pd.DataFrame(runs)

    first = next(iter(results.values()))
    seeds = dict.fromkeys(str(result.settings.get("seed", 0)) for result in results.values())
    models = {name: _model_methods(result) for name, result in results.items()}
    trees = {
        node_name(name): one.posterior for name, one in results.items() if one.posterior is not None
    }
    return ModelComparison(
        {"seed": " or ".join(seeds)},
        {"observations": first.facts["observations"]},
        tables,
        joined_tree(trees),
        constants={"models": models},
    )


def _check(results: Mapping[str, Result]) -> None:
    if len(results) < 2:
        raise InputError(
            "A comparison needs at least two results, as in {'plain': one, 'mine': other}."
        )
    for name, result in results.items():
        if not isinstance(result, Result):
            raise InputError(
                f"'{name}' is a {type(result).__name__}, and the others are results. Fit it first."
            )
        if not {"log_evidence", "observations", "diagnostics"} <= result.facts.keys():
            why = result.facts.get("no_evidence") or (
                "Give a result of `infer`, `fit`, `weigh` or `fit_ratings` that was sampled, "
                "without the method 'map'."
            )
            raise InputError(f"'{name}' has no log evidence to compare. {why}")


def _estimates(result: Result) -> dict[str, pd.DataFrame]:
    tables = {}
    if (weights := result.tables.get("weights")) is not None:
        names = weights.filter(["constraint"]).assign(constraint=full_names(weights))
        tables["priors"] = names.assign(prior=weights.get("prior", "the model's own"))
        tables["weights"] = names.join(weights[["weight", "sd", "low", "high", "r_hat", "ess"]])
    if "parameters" in result.tables:
        tables["parameters"] = result.tables["parameters"]
    return tables


def _model_methods(result: Result) -> list[str]:
    """Without the sentences on sampling, which the comparison has once for all."""
    computation = {*estimation_sentences(result), *evidence_sentences(result)}
    said = [sentence for sentence in result.methods() if sentence not in computation]
    made_by = versions_of(result)["bayesphon"]
    return (
        said
        if made_by == version("bayesphon")
        else [*said, f"It was fitted by bayesphon {made_by}."]
    )
