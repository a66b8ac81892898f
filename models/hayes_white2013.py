"""Hayes and White's (2013) constraints and words, and hypotheses about their ratings.

They are written for bayesphon's English chart.
"""

from pathlib import Path

import pandas as pd

import bayesphon as bp
from bayesphon import english

DATA = Path(__file__).parents[1] / "data" / "hayes_white2013"

# Their own 36 seeds are not printed, apart from nine of the tested ten. These are ours: syllable
# structure, sonority, and place and voice in clusters. None was chosen by looking at the ratings.
NATURAL_SEEDS = [
    "*[+word_boundary][+coda]",
    "*[-coda][+word_boundary]",
    "*[-coda][+coda]",
    "*[+coda][+syllabic]",
    "*[+syllabic][+syllabic]",
    "*[-coda][-coda][-coda]",
    "*[+coda][+coda][+coda]",
    "*[-coda,+sonorant][-coda,-sonorant]",
    "*[-coda,+nasal][-coda,+consonantal]",
    "*[-coda,+lateral][-coda]",
    "*[-coda,+continuant][-coda,+continuant]",
    "*[-coda,-continuant][-coda,+continuant]",
    "*[-coda][-coda,+voice]",
    "*[-coda,+coronal,-continuant][-coda,+lateral]",
    "*[-coda,+dorsal][-coda,+dorsal]",
    "*[+coda,+nasal][+coda,+sonorant]",
    "*[+coda,+lateral][+coda,+lateral]",
    "*[+coda,+nasal,+coronal][+coda,+labial]",
    "*[+coda,+nasal,+coronal][+coda,+dorsal]",
    "*[+coda,+nasal,+dorsal][+coda,+coronal]",
    "*[+coda,-consonantal,-sonorant]",
    "*[-coda,+nasal,+dorsal]",
    "*[+voice][-voice]",
    "*[+strident][+strident]",
    "*[-tense][+syllabic]",
    "*[-tense,+stress][+word_boundary]",
]

# Costs for `learn`, in nats.
FEATURE_COST = 0.69  # log 2
CONSONANT_VOWEL_COST = 10.0


def constraints() -> pd.DataFrame:
    """The 20 tested constraints.

    The columns are `label`, `constraint`, `naturalness`, and the published `weight` and
    `effect_size`.
    """
    return pd.read_csv(DATA / "constraints.csv")


def items() -> pd.DataFrame:
    """Appendix A: the 80 words, syllabified, with their mean log ratings."""
    table = pd.read_csv(DATA / "appendix_a.csv")
    return table.assign(word=table["word"].map(english.transcribe))


def group(naturalness: str) -> list[str]:
    """The tested constraints that are "natural", or those that are "unnatural"."""
    table = constraints()
    return table.loc[table["naturalness"] == naturalness, "constraint"].tolist()


def hobbling(
    grammar: bp.Grammar | bp.PhonotacticFit, *, naturalness_term: bool = False, seed: int = 0
) -> bp.RatingsFit:
    """Section 7.1: after learning, the unnatural constraints' weights are multiplied by one factor.

    The unnatural words' controls are also rated lower. A naturalness term stops the factor from
    explaining that.
    """
    hobble = {"unnatural": group("unnatural")}
    covariates = ["naturalness"] if naturalness_term else []
    return bp.fit_ratings(items(), grammar, hobble=hobble, covariates=covariates, seed=seed)


def bias_in_learner(
    grammar: bp.PhonotacticFit, lexicon: list[str], *, seed: int = 0
) -> bp.RatingsFit:
    """Section 7.4: the unnatural constraints are learned under a tighter prior.

    The result compares this with hobbling.
    """
    hobble = {"unnatural": group("unnatural")}
    return bp.fit_ratings(items(), grammar, hobble=hobble, lexicon=lexicon, seed=seed)


def feature_cost(constraint: bp.Constraint) -> float:
    """Section 5.2.6, as a `cost` for `learn`: each feature makes a constraint half as likely."""
    return FEATURE_COST * constraint.n_features


def consonant_vowel_cost(constraint: bp.Constraint) -> float:
    """Section 7.2, as a `cost` for `learn`: relating consonants to vowels is much less likely."""
    classes = [segments for segments in constraint.segments if segments != ["#"]]
    # For each class, {True} if it holds only vowels, and {False} if only consonants.
    kinds = [set(map(is_vowel, segments)) for segments in classes]
    relates_them = {True} in kinds and {False} in kinds
    return CONSONANT_VOWEL_COST if relates_them else 0.0


def is_vowel(segment: str) -> bool:
    return segment[-1].isdigit()  # only vowels end in a mark of stress
