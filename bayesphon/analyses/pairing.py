"""Stimuli for an experiment: nonce words that violate a constraint, each with a matched control."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon import limits, progress
from bayesphon.analyses.scoring import listed, unwrap_grammar
from bayesphon.analyses.weighing import PhonotacticFit, WordSource
from bayesphon.errors import InputError, counted, listing
from bayesphon.files.columns import as_list
from bayesphon.inference.mode import check_seed
from bayesphon.nonce.search import Found, PairFinder
from bayesphon.phonotactics import Chart, Grammar, Words, read_lexicon
from bayesphon.phonotactics.counting import violations
from bayesphon.phonotactics.neighbours import count_neighbours
from bayesphon.phonotactics.patterns import parse_places
from bayesphon.phonotactics.words import encode
from bayesphon.results import Result

ROLES = ("violator", "control")
_USUAL_LENGTH = 5
_LONGEST_USUAL = 8
_OTHER_LENGTHS = (0, 1, -1, 2, -2, 3)  # relative to the usual one, in order of preference


class StimulusPairs(Result):
    """Matched nonce words, in the table `stimuli`. The table `balance` has a row for each constraint."""

    kind = "stimuli"

    def printed(self) -> pd.DataFrame:
        return self.summary().drop(columns="constraint")

    def findings(self) -> list[str]:
        table = self.tables["stimuli"]
        said = [
            f"Found {counted(len(table) // 2, 'pair')}. The two words of each have the same violations, but for the "
            "constraint that is tested.",
            *self.facts["notes"],
        ]
        if "neighbours" not in table:
            return [*said, "With no --lexicon, the words may be real ones, and their neighbours are not balanced."]
        means = table.groupby("role")["neighbours"].mean()
        return [
            *said,
            f"No word is in the lexicon. Violators have {means['violator']:.2f} neighbours there on average, and "
            f"controls {means['control']:.2f}.",
        ]


def make_stimuli(
    grammar: Grammar | PhonotacticFit,
    violate: str | Sequence[str],
    *,
    pairs: int = 10,
    template: str | None = None,
    lexicon: WordSource | None = None,
    seed: int = 0,
) -> StimulusPairs:
    """Find nonce words that violate a constraint, each with a control that is like it in every other violation.

    Args:
        grammar: A weighted grammar, or a result of `weigh` or `learn`.
        violate: One of its constraints, however spelled; or several, each of which gets its own pairs.
        pairs: How many for each constraint. If there are fewer, the findings say why.
        template: What both words must fit: a matrix or a segment for each place.
        lexicon: Real words. They are avoided, and the two roles get equally many of them as neighbours.
        seed: The same seed gives the same words.
    """
    weighted = unwrap_grammar(grammar)[0]
    chart = weighted.chart
    targets = list(dict.fromkeys(weighted.require(name, "--violate") for name in as_list(violate)))
    if not targets or not isinstance(pairs, int | np.integer) or pairs < 1:
        raise InputError("Ask for at least 1 pair, and name a constraint, as in --violate '*[+nasal][-voice]'.")
    limits.check_limit("The request", "pairs", pairs, limits.PAIRS, "Ask for fewer.")
    real = None if lexicon is None else read_lexicon(lexicon, chart)
    if template is None:
        longest = max(len(weighted.constraints[target].sets) for target in targets)
        templates = [np.ones((length, len(chart.segments)), bool) for length in _lengths(grammar, real, longest)]
    else:
        templates = [_template(template, chart)]

    finder = PairFinder(weighted, templates, real, check_seed(seed))
    tables = []
    notes = []
    for done, target in enumerate(targets):
        progress.advance("finding pairs", done, len(targets))
        found = finder.find(target, pairs)
        if len(found.pairs) < pairs:
            notes.append(_shortfall(weighted, target, found, pairs, templates if template is None else None))
        if len(found.pairs):
            words = encode(found.pairs[list(ROLES)].to_numpy().ravel(), chart, "the stimuli", str)
            counts = violations(weighted.constraints, words)
            tables.append(_table(weighted, target, words, counts, real))
            notes += _blemishes(weighted, target, words, counts)
    if not tables:
        raise InputError("\n".join(notes))
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "pair", np.arange(len(table)) // 2 + 1)
    settings: dict[str, Any] = {"grammar": weighted.source, "lexicon": real and real.source}
    settings |= {"pairs": pairs, "template": template, "seed": seed}
    return StimulusPairs(settings, {"notes": notes}, {"stimuli": table, "balance": _balance(table)})


def _lengths(grammar: Grammar | PhonotacticFit, lexicon: Words | None, least: int) -> list[int]:
    usual = _USUAL_LENGTH
    if lexicon is not None:
        usual = int(np.median(lexicon.lengths))
    elif isinstance(grammar, PhonotacticFit):
        lengths = grammar.tables["lengths"]
        usual = int(lengths["length"][lengths["words"].cumsum() >= lengths["words"].sum() / 2].iloc[0])
    usual = max(min(usual, _LONGEST_USUAL), least)
    return [usual + more for more in _OTHER_LENGTHS if usual + more > 1]


def _template(text: str, chart: Chart) -> np.ndarray:
    """As [place, segment]. C and V are the usual classes, unless either is a segment."""
    written = text
    if not set("CV") & set("".join(chart.segments)) and "syllabic" in map(str.casefold, chart.features):
        written = re.sub(r"[CV](?![^\[]*\])", lambda found: "[+syllabic]" if found[0] == "V" else "[-syllabic]", text)
    places = parse_places(written.strip("# "), chart, "--template")
    limits.check_limit("--template", "places", len(places), limits.TEMPLATE, "Use a shorter one.")
    if not places or any(place.variables for place in places):
        raise InputError(f"--template: is '{text}'. Give a matrix with no α, or a segment, for each place of the word.")
    allowed = chart.matrix([place.members(chart, {}) for place in places])[:, :-1]
    for empty in np.flatnonzero(~allowed.any(axis=1)):
        raise InputError(f"--template: no segment is {places[empty].text}. Give a matrix or a segment for each place.")
    return allowed


def _table(
    grammar: Grammar, target: int, words: Words, counts: sparse.csr_array, lexicon: Words | None
) -> pd.DataFrame:
    roles = ROLES * (len(words) // 2)
    table = pd.DataFrame({"role": roles, "word": words.spellings, "penalty": counts @ grammar.weights})
    table["violations"] = listed(counts, grammar.names)
    if lexicon is not None:
        table["neighbours"] = count_neighbours(words, lexicon)
    return table.assign(constraint=grammar.names[target])


def _balance(table: pd.DataFrame) -> pd.DataFrame:
    controls = table[table["role"] == "control"]
    clean = (controls["violations"] == "").groupby(controls["constraint"], sort=False)
    balance = pd.DataFrame({"pairs": clean.size(), "violating_nothing_else": clean.sum()})
    for column in table.filter(["penalty", "neighbours"]):
        for role in ROLES:
            balance[f"{role}_{column}"] = table[table["role"] == role].groupby("constraint")[column].mean()
    return balance.reset_index()


def _blemishes(grammar: Grammar, target: int, words: Words, counts: sparse.csr_array) -> list[str]:
    """Where pairs are less than ideal, since nothing better was found."""
    name = grammar.names[target]
    broken = counts.toarray()[1::2] > 0
    said = []
    if unclean := broken.any(axis=1).sum():
        commonest = np.argsort(-broken.sum(axis=0), kind="stable")[: min(broken.any(axis=0).sum(), 3)]
        said.append(
            f"For {name}, too few clean pairs were found. In {counted(unclean, 'pair')} both words have other "
            f"violations, most often of {listing(grammar.names[one] for one in commonest)}."
        )
    violator, control = map(str.split, words.spellings[:2])
    if sum(map(str.__ne__, violator, control)) > 1:
        said.append(f"For {name}, no change of one segment gives a control, so the words differ in two.")
    return said


def _shortfall(grammar: Grammar, target: int, found: Found, wanted: int, lengths: Sequence[np.ndarray] | None) -> str:
    """How many pairs there are, and what blocks the rest."""
    name = grammar.names[target]
    fitting = "that fit the template"
    remedy = "Try a looser or a longer template."
    if lengths is not None:
        fitting = f"of {min(map(len, lengths))} to {max(map(len, lengths))} segments"
        remedy = "A --template can ask for other lengths."
    if not found.violators:
        return f"For {name} there are 0 pairs: of the words {fitting}, none violates it. {remedy}"
    complete = found.tried == round(found.violators)
    number = f"only {counted(len(found.pairs), 'pair')}" if len(found.pairs) else "0 pairs"
    said = f"For {name}, {number} of the {wanted} {'can be made' if complete else 'could be found'}. "
    total = f"{found.violators:,.0f}" if found.violators < 1e12 else "over a trillion"
    said += f"Violators among the words {fitting}: {total}." + ("" if complete else f" Tried: {found.tried:,}.")
    if found.real:
        said += f" Real words: {found.real:,}."
    if found.lonely:
        obstacles = [grammar.names[one] for one in np.argsort(-found.obstacles, kind="stable") if found.obstacles[one]]
        cause = f"each repair changes the violations of {listing(obstacles, 3)}, or " if obstacles else "each repair "
        said += f" With no control: {found.lonely:,}, since {cause}is a real or used word, or breaks the template."
    if shared := found.tried - found.real - found.lonely - len(found.pairs):
        said += f" With only controls that other pairs need: {shared:,}."
    return f"{said} {remedy}"
