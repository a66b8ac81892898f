"""Wilson's (2006) constraints on velar palatalization, and rival hypotheses about the bias."""

from collections.abc import Mapping
from functools import cache
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

import bayesphon as bp

DATA = Path(__file__).parents[1] / "data" / "wilson2006"

AFFRICATE = {"k": "tʃ", "g": "dʒ"}
VOWELS = {
    "i": "i",
    "e": "e",
    "a": "a",
    "V[-low]": "[-low]",
    "V[-high]": "[-high]",
    "V": "[+syllabic]",
}
FAITHFULNESS = {f"F({velar})": f"*Map({velar}, {AFFRICATE[velar]})" for velar in AFFRICATE}
MARKEDNESS = {
    f"*{velar}{vowel}": f"*{velar} {VOWELS[vowel]}" for velar, vowel in product(AFFRICATE, VOWELS)
}
WILSONS_CONSTRAINTS = [*FAITHFULNESS, *MARKEDNESS]
# His faithfulness does not see the vowel, so a bias in the means needs one more constraint for each
# change.
MAPS = {
    f"*Map({velar}{vowel})": f"*Map({velar}, {AFFRICATE[velar]}) / _ {vowel}"
    for velar, vowel in product(AFFRICATE, "iea")
}
EXPERIMENTS = {"High": "1", "Mid": "1", "Voiceless": "2", "Voiced": "2"}
PRACTICE_WEIGHT = 10  # a practice trial counts as this many of the others
# The paper prints 10⁻² as the faithfulness sigma, but its results need that to be the variance.
SIGMA = 0.1
FAITHFULNESS_MU = 10.0


def tableaux(forms: pd.DataFrame, palatalized: Any = True) -> bp.TableauxResult:
    """Each row's output is palatalized or faithful, and the other candidate is generated."""
    changed = forms["input"].replace(AFFRICATE, regex=True)
    outputs = np.where(palatalized, changed, forms["input"])
    definitions = FAITHFULNESS | MARKEDNESS | MAPS
    rules = [f"{velar} > {affricate}" for velar, affricate in AFFRICATE.items()]
    return bp.make_tableaux(forms.assign(output=outputs), definitions, changes=rules)


def training() -> bp.TableauxResult:
    """What each condition heard. Labial fillers have one candidate, and bear on no weight."""
    trials = pd.read_csv(DATA / "tables5_9_training.csv")
    weight = np.where(trials["phase"] == "practice", PRACTICE_WEIGHT, 1)
    trials["frequency"] = trials["trials"] * weight
    alike = trials.groupby(["condition", "input", "palatalized"], sort=False, as_index=False)
    heard = alike["frequency"].sum()
    palatalized = heard.pop("palatalized") == "yes"
    heard.insert(0, "experiment", heard["condition"].map(EXPERIMENTS))
    return tableaux(heard, palatalized)


@cache
def responses() -> bp.TableauxResult:
    """The published rates of palatalization, with their standard errors."""
    rates = pd.read_csv(DATA / "tables7_10_rates.csv")
    return tableaux(rates[["condition", "input", "rate", "se"]])


def table3() -> dict[tuple[str, str], float]:
    """His similarities, b·eta."""
    table = pd.read_csv(DATA / "table3_similarities.csv")
    return {(row.stimulus, row.response): 1 / row.inverse_similarity for row in table.itertuples()}


def biased(
    similarities: Mapping[tuple[str, str], Any], strength: Any = 1.0
) -> dict[str, dist.Distribution]:
    """A markedness constraint is harder to raise, the less similar the changes it can force."""
    faithfulness = dict.fromkeys(FAITHFULNESS, bp.normal(FAITHFULNESS_MU, SIGMA))
    sounds = chain.from_iterable(similarities)
    forced = responses().changes(sounds)
    markedness = bp.sigma_bias(similarities, forced, strength=strength, neutral=SIGMA)
    return {**faithfulness, **markedness}


def unbiased() -> dict[str, dist.Distribution]:
    return biased(table3(), strength=0.0)


def reversed_bias() -> dict[str, dist.Distribution]:
    """A control: the same six similarities, in the opposite order."""
    similarities = table3()
    rising_changes = sorted(similarities, key=lambda change: similarities[change])
    falling_values = sorted(similarities.values(), reverse=True)
    return biased(dict(zip(rising_changes, falling_values, strict=True)))


def bias_in_means() -> dict[str, dist.Distribution]:
    """Equal sigmas, but a dissimilar change starts out more strongly forbidden.

    On average, changes are forbidden as strongly as in Wilson's own prior.
    """
    similarities = table3()
    mean_dissimilarity = -np.mean(np.log(list(similarities.values())))
    general = dict.fromkeys(FAITHFULNESS, bp.normal(FAITHFULNESS_MU - mean_dissimilarity, SIGMA))
    sounds = chain.from_iterable(similarities)
    forbidden = responses().changes(sounds, "forbids")
    specific = bp.mean_bias(similarities, forbidden, sigma=SIGMA)
    return {**unbiased(), **specific, **general}


def kappa() -> Any:
    """The strength of the bias: 0 is none and 1 is Wilson's. The prior favours neither."""
    return numpyro.sample("kappa", dist.Uniform(-1.0, 2.0))


def free_strength() -> dict[str, dist.Distribution]:
    return biased(table3(), kappa())
