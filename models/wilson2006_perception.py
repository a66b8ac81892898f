"""Wilson's (2006) perceptual model, and one posterior from Guion's confusions to his responses."""

from itertools import product
from typing import Any

import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd

import bayesphon as bp
from models.wilson2006 import AFFRICATE, DATA, biased, kappa

CONFUSIONS = DATA / "table2_confusions.csv"
CONSONANTS = ("k", "tʃ", "g", "dʒ")
BACKNESS = {"i": 0.0, "e": 0.5, "a": 1.0}


def stimuli(vowels: str) -> pd.DataFrame:
    """Voicing and vowel are dummy-coded. The paper does not print the peaks, so they are blank."""
    return pd.DataFrame(
        {
            "stimulus": consonant + vowel,
            "voicing": int(consonant in ("g", "dʒ")),
            "vowel": BACKNESS[vowel],
            "peak": np.nan,
            # As in the paper: [e] was never tested.
            "bias_like": consonant + "i" if vowel == "e" else "",
        }
        for vowel, consonant in product(vowels, CONSONANTS)
    )


def free_positions() -> bp.GCM:
    """Nothing is assumed about the peaks, so any order among them comes from the confusions."""
    return bp.GCM(CONFUSIONS, stimuli("ia"))


def peaks() -> dict[str, Any]:
    """Section 2.2: affricates' peaks are high and about constant.

    Velars' peaks fall from [i] through [e] to [a].
    """
    positions = {}
    level = {"tʃ": 0.0, "dʒ": numpyro.sample("peak_dʒ", dist.Normal(0.0, 1.0))}
    for velar, affricate in AFFRICATE.items():
        for vowel in BACKNESS:
            shift = numpyro.sample(f"shift_{affricate}{vowel}", dist.Normal(0.0, 0.2))
            positions[affricate + vowel] = level[affricate] + shift
        drop = numpyro.sample(f"drop_to_{velar}i", dist.HalfNormal(2.0))
        fall = numpyro.sample(f"drop_from_{velar}i_to_{velar}a", dist.HalfNormal(2.0))
        share = numpyro.sample(f"share_of_drop_at_{velar}e", dist.Uniform(0.0, 1.0))
        front = level[affricate] - drop
        positions[velar + "i"] = front
        positions[velar + "e"] = front - share * fall
        positions[velar + "a"] = front - fall
    return positions


def ordered_peaks() -> bp.GCM:
    return bp.GCM(CONFUSIONS, stimuli("iea"), priors={"peak": peaks})


def joint() -> bp.Model:
    """The learner's prior, computed from similarities that are inferred along with it."""
    gcm = ordered_peaks()

    def confusions() -> dict[str, dist.Distribution]:
        return biased(gcm.similarities(), kappa())

    return gcm.model(confusions)
