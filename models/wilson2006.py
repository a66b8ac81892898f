"""Wilson's (2006) constraints on velar palatalization, and rival hypotheses about the learner's bias."""

from collections.abc import Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

import bayesphon as bp

DATA = Path(__file__).parents[1] / "data" / "wilson2006"

AFFRICATE = {"k": "tʃ", "g": "dʒ"}
VOWELS = {"i": "i", "e": "e", "a": "a", "V[-low]": "[-low]", "V[-high]": "[-high]", "V": "[+syllabic]"}
FAITHFULNESS = {f"F({k})": f"*Map({k}, {AFFRICATE[k]})" for k in AFFRICATE}
MARKEDNESS = {f"*{k}{name}": f"*{k} {vowel}" for k in AFFRICATE for name, vowel in VOWELS.items()}
WILSONS_CONSTRAINTS = [*FAITHFULNESS, *MARKEDNESS]
# His faithfulness does not see the vowel, so a bias in the means needs one more constraint for each change.
MAPS = {f"*Map({k}{vowel})": f"*Map({k}, {AFFRICATE[k]}) / _ {vowel}" for k in AFFRICATE for vowel in "iea"}
PRACTICE_WEIGHT = 10
# The paper prints 10⁻² as the faithfulness sigma, but its results need that to be the variance.
SIGMA, FAITHFULNESS_MU = 0.1, 10.0


def tableaux(forms: pd.DataFrame, palatalized: Any = True) -> bp.TableauxResult:
    """Each row's output is palatalized or faithful, and the other candidate is generated."""
    outputs = np.where(palatalized, forms["input"].replace(AFFRICATE, regex=True), forms["input"])
    rules = [f"{k} > {AFFRICATE[k]}" for k in AFFRICATE]
    return bp.make_tableaux(forms.assign(output=outputs), FAITHFULNESS | MARKEDNESS | MAPS, changes=rules)


def training() -> bp.TableauxResult:
    """What each condition heard. Labial fillers have one candidate, and do not bear on the weights."""
    trials = pd.read_csv(DATA / "tables5_9_training.csv")
    trials["frequency"] = trials["trials"] * np.where(trials["phase"] == "practice", PRACTICE_WEIGHT, 1)
    heard = trials.groupby(["condition", "input", "palatalized"], sort=False, as_index=False)["frequency"].sum()
    return tableaux(heard, heard.pop("palatalized") == "yes")


@cache
def responses() -> bp.TableauxResult:
    """The published rates of palatalization, with their standard errors."""
    return tableaux(pd.read_csv(DATA / "tables7_10_rates.csv")[["condition", "input", "rate", "se"]])


def table3() -> dict[tuple[str, str], float]:
    """His similarities, b·eta."""
    table = pd.read_csv(DATA / "table3_similarities.csv")
    return {(row.stimulus, row.response): 1 / row.inverse_similarity for row in table.itertuples()}


def biased(similarities: Mapping[tuple[str, str], Any], strength: Any = 1.0) -> dict[str, dist.Distribution]:
    """A markedness constraint is harder to raise, the less similar the changes that it can force."""
    faithfulness = dict.fromkeys(FAITHFULNESS, bp.normal(FAITHFULNESS_MU, SIGMA))
    forced = responses().changes(chain(*similarities))
    return {**faithfulness, **bp.sigma_bias(similarities, forced, strength=strength, neutral=SIGMA)}


def unbiased() -> dict[str, dist.Distribution]:
    return biased(table3(), strength=0.0)


def reversed_bias() -> dict[str, dist.Distribution]:
    """A control: the same six similarities, in the opposite order."""
    similarities = table3()
    return biased(
        dict(zip(sorted(similarities, key=similarities.__getitem__), sorted(similarities.values())[::-1], strict=True))
    )


def bias_in_means() -> dict[str, dist.Distribution]:
    """Equal sigmas, but a dissimilar change starts out more strongly forbidden. On average, as strongly as in his."""
    mean_dissimilarity = -np.mean(np.log(list(table3().values())))
    general = dict.fromkeys(FAITHFULNESS, bp.normal(FAITHFULNESS_MU - mean_dissimilarity, SIGMA))
    forbidden = responses().changes(chain(*table3()), "forbids")
    return {**unbiased(), **bp.mean_bias(table3(), forbidden, sigma=SIGMA), **general}


def kappa() -> Any:
    """The strength of the bias: 0 is none and 1 is Wilson's. The prior favours neither."""
    return numpyro.sample("kappa", dist.Uniform(-1.0, 2.0))


def free_strength() -> dict[str, dist.Distribution]:
    return biased(table3(), kappa())
