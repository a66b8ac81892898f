"""Hayes and White's (2013) constraints and words, in bayesphon's English chart, and hypotheses about their ratings."""

from pathlib import Path

import pandas as pd

import bayesphon as bp
from bayesphon import english

DATA = Path(__file__).parents[1] / "data" / "hayes_white2013"

# Their own 36 seeds are not printed, apart from nine of the tested ten. These are ours: syllable structure, sonority,
# and place and voice in clusters. None was chosen by looking at the ratings.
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


def constraints() -> pd.DataFrame:
    """The 20 tested constraints: `label`, `constraint`, `naturalness`, and the published `weight` and `effect_size`."""
    return pd.read_csv(DATA / "constraints.csv")


def items() -> pd.DataFrame:
    """Appendix A: the 80 words, syllabified, with their mean log ratings."""
    table = pd.read_csv(DATA / "appendix_a.csv")
    return table.assign(word=table["word"].map(english.transcribe))


def group(naturalness: str) -> list[str]:
    return constraints().query(f"naturalness == '{naturalness}'")["constraint"].tolist()


def hobbling(
    grammar: bp.Grammar | bp.PhonotacticFit, *, naturalness_term: bool = False, seed: int = 0
) -> bp.RatingsFit:
    """Section 7.1: after learning, the unnatural constraints' weights are multiplied by one factor.

    The unnatural words' controls are also rated lower. A naturalness term stops the factor from explaining that.
    """
    covariates = ["naturalness"] if naturalness_term else []
    return bp.fit_ratings(items(), grammar, hobble={"unnatural": group("unnatural")}, covariates=covariates, seed=seed)


def bias_in_learner(grammar: bp.PhonotacticFit, lexicon: list[str], *, seed: int = 0) -> bp.RatingsFit:
    """Section 7.4: the unnatural constraints are learned under a tighter prior. The result compares the two."""
    return bp.fit_ratings(items(), grammar, hobble={"unnatural": group("unnatural")}, lexicon=lexicon, seed=seed)


def feature_cost(constraint: bp.Constraint) -> float:
    """Section 5.2.6, as a `cost` for `learn`: each feature makes a constraint half as likely."""
    return 0.69 * constraint.n_features


def consonant_vowel_cost(constraint: bp.Constraint) -> float:
    """Section 7.2, as a `cost` for `learn`: a constraint that relates consonants to vowels is much less likely."""
    vowels = [{segment[-1].isdigit() for segment in segments} for segments in constraint.segments if segments != ["#"]]
    return 10.0 if {True} in vowels and {False} in vowels else 0.0
