"""Wilson's (2006) constraints on velar palatalization, and rival hypotheses about the learner's bias."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

import bayesphon as bp

DATA = Path(__file__).parents[1] / "data" / "wilson2006"

AFFRICATE = {"k": "tʃ", "g": "dʒ"}
CONTEXTS = {"i": "i", "e": "e", "a": "a", "V[-low]": "ie", "V[-high]": "ea", "V": "iea"}
PRACTICE_WEIGHT = 10
# The paper prints 10⁻² as the faithfulness sigma, but its results need that to be the variance.
SIGMA, FAITHFULNESS_MU = 0.1, 10.0


def palatalized(syllable: str) -> str:
    return AFFRICATE[syllable[0]] + syllable[1]


def changes(velar: str, vowels: str) -> list[tuple[str, str]]:
    return [(velar + vowel, palatalized(velar + vowel)) for vowel in vowels]


# Each constraint, with the changes that it can force or that it forbids.
MARKEDNESS = {f"*{velar}{name}": changes(velar, vowels) for velar in AFFRICATE for name, vowels in CONTEXTS.items()}
FAITHFULNESS = {f"F({velar})": changes(velar, "iea") for velar in AFFRICATE}
WILSONS_CONSTRAINTS = [*FAITHFULNESS, *MARKEDNESS]
# His faithfulness does not see the vowel, so a bias in the means needs one more constraint for each change.
MAPS = {f"*Map({velar}{vowel})": changes(velar, vowel) for velar in AFFRICATE for vowel in "iea"}


def tableau(syllable: str) -> list[dict[str, Any]]:
    """The palatalized candidate and the faithful one."""
    change = (syllable, palatalized(syllable))
    changed = {name: int(change in pairs) for name, pairs in (FAITHFULNESS | MAPS).items()}
    kept = {name: int(change in pairs) for name, pairs in MARKEDNESS.items()}
    blank = dict.fromkeys([*WILSONS_CONSTRAINTS, *MAPS], 0)
    return [{"output": change[1], **blank, **changed}, {"output": syllable, **blank, **kept}]


def training() -> pd.DataFrame:
    """What each condition heard. Labial fillers have one candidate, and do not bear on the weights."""
    trials = pd.read_csv(DATA / "tables5_9_training.csv")
    trials["count"] = trials["trials"] * np.where(trials["phase"] == "practice", PRACTICE_WEIGHT, 1)
    rows = []
    for (condition, syllable), heard in trials.groupby(["condition", "input"], sort=False):
        for candidate, answer in zip(tableau(syllable), ("yes", "no"), strict=True):
            frequency = heard["count"][heard["palatalized"] == answer].sum()
            rows.append({"condition": condition, "input": syllable, "output": "", "frequency": frequency} | candidate)
    return pd.DataFrame(rows)


def responses() -> pd.DataFrame:
    """The published rates of palatalization, with their standard errors."""
    rows = []
    for cell in pd.read_csv(DATA / "tables7_10_rates.csv").itertuples():
        for candidate, (rate, se) in zip(tableau(cell.input), [(cell.rate, cell.se), (None, None)], strict=True):
            rows.append(
                {"condition": cell.condition, "input": cell.input, "output": "", "rate": rate, "se": se} | candidate
            )
    return pd.DataFrame(rows)


def table3() -> dict[tuple[str, str], float]:
    """His similarities, b·eta."""
    table = pd.read_csv(DATA / "table3_similarities.csv")
    return {(row.stimulus, row.response): 1 / row.inverse_similarity for row in table.itertuples()}


def biased(similarities: Mapping[tuple[str, str], Any], strength: Any = 1.0) -> dict[str, dist.Distribution]:
    """A markedness constraint is harder to raise, the less similar the changes that it can force."""
    faithfulness = dict.fromkeys(FAITHFULNESS, bp.normal(FAITHFULNESS_MU, SIGMA))
    return {**faithfulness, **bp.sigma_bias(similarities, MARKEDNESS, strength=strength, neutral=SIGMA)}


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
    return {**unbiased(), **general, **bp.mean_bias(table3(), MAPS, sigma=SIGMA)}


def kappa() -> Any:
    """The strength of the bias: 0 is none and 1 is Wilson's. The prior favours neither."""
    return numpyro.sample("kappa", dist.Uniform(-1.0, 2.0))


def free_strength() -> dict[str, dist.Distribution]:
    return biased(table3(), kappa())
