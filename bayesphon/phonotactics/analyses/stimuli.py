"""Stimuli for an experiment: nonce words that violate a constraint, each with a matched control."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from bayesphon import limits
from bayesphon.errors import InputError, counted, listing
from bayesphon.files.columns import as_list
from bayesphon.inference.mode.search import check_seed
from bayesphon.phonotactics.analyses.result import PhonotacticFit
from bayesphon.phonotactics.analyses.score import listed, unwrap_grammar
from bayesphon.phonotactics.analyses.weigh import WordSource
from bayesphon.phonotactics.baselines import count_neighbours
from bayesphon.phonotactics.chart import Chart
from bayesphon.phonotactics.grammar import Grammar
from bayesphon.phonotactics.likelihood import GRAMMAR
from bayesphon.phonotactics.nonce.search import Found, PairFinder
from bayesphon.phonotactics.patterns import parse_places
from bayesphon.phonotactics.violations import violations
from bayesphon.phonotactics.words import Words, encode, read_lexicon
from bayesphon.results import Result
from bayesphon.results.parts import PaperTable, Part, Section, Table
from bayesphon.results.prose import label, labels
from bayesphon.runtime import progress

ROLES = ("violator", "control")  # a pair's two words are always in this order
_USUAL_LENGTH = 5
_LONGEST_USUAL = 8
_OTHER_LENGTHS = (0, 1, -1, 2, -2, 3)  # relative to the usual one, in order of preference
_SHORTHANDS = {"C": "[-syllabic]", "V": "[+syllabic]"}
_SHORTHAND = re.compile(r"[CV](?![^\[]*\])")  # not within a matrix
_NAMED = 3  # the most constraints that a note names
_TRILLION = 1e12


class StimulusPairs(Result):
    """Matched nonce words, in the table `stimuli`. `balance` has a row for each constraint."""

    kind = "stimuli"
    title = "Matched nonce words"
    command = "stimuli"
    captions: ClassVar[Mapping[str, str]] = {
        "stimuli": "Nonce words that violate a constraint, and their controls.",
        "balance": "How the violators and the controls match. Penalties and neighbours are means.",
    }

    def printed(self) -> pd.DataFrame:
        """The words, without the constraint that each pair tests."""
        return self.summary().drop(columns="constraint")

    def findings(self) -> list[str]:
        """Sentences on how many pairs were found, and how well they are matched."""
        table = self.tables["stimuli"]
        pairs = counted(len(table) // 2, "pair")
        said = [
            f"Found {pairs}. The two words of each have the same violations, but for the "
            "constraint that is tested.",
            *self.facts["notes"],
        ]
        if "neighbours" in table:
            means = table.groupby("role")["neighbours"].mean()
            said.append(
                f"No word is in the lexicon. Violators have {means['violator']:.2f} neighbours "
                f"there on average, and controls {means['control']:.2f}."
            )
        else:
            said.append(
                "With no --lexicon, the words may be real ones, and their neighbours are not "
                "balanced."
            )
        return said

    def methods(self) -> list[str]:
        settings = self.settings
        table = self.tables["stimuli"]
        said = [
            f"We drew {counted(len(table) // 2, 'pair')} of nonce words from {GRAMMAR} (seed "
            f"{settings['seed']}).",
            f"In each, one word violates the target ({labels(table['constraint'].unique())}). Its "
            "control does not, differs from it in one segment (or two, where one would not do), "
            "and has the same violations of every other constraint.",
        ]
        if settings["template"]:
            said.append(f"All words fit the template {label(settings['template'])}.")
        if settings["lexicon"]:
            said.append(
                "Real words were avoided, and violators and controls were balanced as far as "
                "possible for their numbers of lexical neighbours at an edit distance of 1."
            )
        return said

    def sections(self) -> list[Section]:
        pairs: list[Part] = []
        for name, rows in self.tables["stimuli"].groupby("constraint", sort=False):
            pairs.append(Table(_side_by_side(rows), "stimuli", str(name)))
        balance = Table(self.tables["balance"], "balance", "Penalties and neighbours are means.")
        return [Section("Pairs", pairs), Section("Balance", [balance])]

    def for_paper(self, name: str, table: pd.DataFrame) -> list[PaperTable]:
        if name == "stimuli":
            each = table.groupby("constraint", sort=False)
            table = each.apply(_side_by_side, include_groups=False).reset_index(0).fillna("")
        return super().for_paper(name, table)


def _side_by_side(stimuli: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair."""
    violators = stimuli[stimuli["role"] == "violator"].set_index("pair")
    controls = stimuli[stimuli["role"] == "control"].set_index("pair")
    table = pd.DataFrame({"violator": violators["word"], "control": controls["word"]})
    if "neighbours" in stimuli:
        counts = [role["neighbours"].astype(str) for role in (violators, controls)]
        table["neighbours"] = counts[0] + " and " + counts[1]
    if (controls["violations"] != "").any():
        table["both_violate"] = controls["violations"]
    return table.reset_index()


def make_stimuli(
    grammar: Grammar | PhonotacticFit,
    violate: str | Sequence[str],
    *,
    pairs: int = 10,
    template: str | None = None,
    lexicon: WordSource | None = None,
    seed: int = 0,
) -> StimulusPairs:
    """Find nonce words that violate a constraint, each with a control that does not.

    The two words of a pair are alike in every other violation.

    Args:
        grammar: A weighted grammar, or a result of `weigh` or `learn`.
        violate: One of its constraints, however spelled; or several, each of which gets its own
            pairs.
        pairs: How many for each constraint. If there are fewer, the findings say why.
        template: What both words must fit: a matrix or a segment for each place.
        lexicon: Real words. They are avoided, and the two roles get equally many of them as
            neighbours.
        seed: The same seed gives the same words.

    Returns:
        `StimulusPairs`. Its table `stimuli` has a row for each `word`, with its `pair`, its `role`
        ("violator" or "control"), its `penalty` and `violations`, and with a lexicon its
        `neighbours`. `balance` has the two roles' means for each constraint.

    Example, after `bayesphon example phonotactics phonotactics`:
        >>> chart = bp.read_features("phonotactics/features.txt")
        >>> grammar = bp.read_grammar(["*[+nasal][-voice] 2"], chart)
        >>> found = bp.make_stimuli(grammar, "*[+nasal][-voice]", pairs=2, template="C V C C V")
        >>> found.summary()[["pair", "role", "penalty"]]
           pair      role  penalty
        0     1  violator      2.0
        1     1   control      0.0
        2     2  violator      2.0
        3     2   control      0.0
    """
    weighted, _ = unwrap_grammar(grammar)
    chart = weighted.chart
    positions = [weighted.require(name, "--violate") for name in as_list(violate)]
    targets = list(dict.fromkeys(positions))
    if not targets or not isinstance(pairs, int | np.integer) or pairs < 1:
        raise InputError(
            "Ask for at least 1 pair, and name a constraint, as in --violate '*[+nasal][-voice]'."
        )
    limits.check_limit("The request", "pairs", pairs, limits.PAIRS, "Ask for fewer.")
    real = None if lexicon is None else read_lexicon(lexicon, chart)
    if template is None:
        longest = max(len(weighted.constraints[target].sets) for target in targets)
        lengths = _lengths(grammar, real, longest)
        templates = [np.ones((length, len(chart.segments)), bool) for length in lengths]
    else:
        lengths = None
        templates = [_template(template, chart)]

    finder = PairFinder(weighted, templates, real, check_seed(seed))
    tables = []
    notes = []
    for done, target in enumerate(targets):
        progress.advance("finding pairs", done, len(targets))
        found = finder.find(target, pairs)
        if len(found.pairs) < pairs:
            notes.append(_shortfall(weighted, target, found, pairs, lengths))
        if len(found.pairs):
            spellings = found.pairs[list(ROLES)].to_numpy().ravel()
            words = encode(spellings, chart, "the stimuli", str)
            counts = violations(weighted.constraints, words)
            tables.append(_table(weighted, target, words, counts, real))
            notes += _blemishes(weighted, target, words, counts)
    if not tables:
        raise InputError("\n".join(notes))

    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "pair", np.arange(len(table)) // 2 + 1)
    settings = {
        "grammar": weighted.source,
        "lexicon": None if real is None else real.source,
        "pairs": pairs,
        "template": template,
        "seed": seed,
    }
    return StimulusPairs(settings, {"notes": notes}, {"stimuli": table, "balance": _balance(table)})


def _lengths(grammar: Grammar | PhonotacticFit, lexicon: Words | None, least: int) -> list[int]:
    """The lengths of word to try, around the lexicon's median if that is known."""
    usual = _USUAL_LENGTH
    if lexicon is not None:
        usual = int(np.median(lexicon.lengths))
    elif isinstance(grammar, PhonotacticFit):
        words = grammar.tables["lengths"].set_index("length")["words"]
        past_half = words.cumsum() >= words.sum() / 2
        usual = int(past_half.idxmax())
    usual = max(min(usual, _LONGEST_USUAL), least)
    return [usual + more for more in _OTHER_LENGTHS if usual + more > 1]


def _template(text: str, chart: Chart) -> np.ndarray:
    """As [place, segment]. C and V are the usual classes, unless either is in a segment's name."""
    written = text
    letters = set("".join(chart.segments))
    features = {name.casefold() for name in chart.features}
    if letters.isdisjoint(_SHORTHANDS) and "syllabic" in features:
        written = _SHORTHAND.sub(lambda found: _SHORTHANDS[found[0]], text)
    places = parse_places(written.strip("# "), chart, "--template")
    limits.check_limit("--template", "places", len(places), limits.TEMPLATE, "Use a shorter one.")
    if not places or any(place.variables for place in places):
        raise InputError(
            f"--template: is '{text}'. Give a matrix with no α, or a segment, for each place of "
            "the word."
        )
    classes = [place.members(chart, {}) for place in places]
    allowed = chart.matrix(classes)[:, :-1]  # without the word boundary
    for place, segments in zip(places, allowed, strict=True):
        if not segments.any():
            raise InputError(
                f"--template: no segment is {place.text}. Give a matrix or a segment for each "
                "place."
            )
    return allowed


def _table(
    grammar: Grammar, target: int, words: Words, counts: sparse.csr_array, lexicon: Words | None
) -> pd.DataFrame:
    columns = {
        "role": ROLES * (len(words) // 2),
        "word": words.spellings,
        "penalty": counts @ grammar.weights,
        "violations": listed(counts, grammar.names),
    }
    table = pd.DataFrame(columns)
    if lexicon is not None:
        table["neighbours"] = count_neighbours(words, lexicon)
    return table.assign(constraint=grammar.names[target])


def _balance(table: pd.DataFrame) -> pd.DataFrame:
    by_role = {role: table[table["role"] == role] for role in ROLES}
    controls = by_role["control"]
    is_clean = controls["violations"] == ""
    clean = is_clean.groupby(controls["constraint"], sort=False)
    balance = pd.DataFrame({"pairs": clean.size(), "violating_nothing_else": clean.sum()})
    for column in table.filter(["penalty", "neighbours"]):
        for role, words in by_role.items():
            balance[f"{role}_{column}"] = words.groupby("constraint")[column].mean()
    return balance.reset_index()


def _blemishes(grammar: Grammar, target: int, words: Words, counts: sparse.csr_array) -> list[str]:
    """Where pairs are less than ideal, since nothing better was found."""
    name = grammar.names[target]
    broken = counts.toarray()[1::2] > 0  # [control, constraint]
    unclean = broken.any(axis=1).sum()
    said = []
    if unclean:
        commonest = _commonest(grammar, broken.sum(axis=0))[:_NAMED]
        said.append(
            f"For {name}, too few clean pairs were found. In {counted(unclean, 'pair')} both words "
            f"have other violations, most often of {listing(commonest)}."
        )
    violator, control = (word.split() for word in words.spellings[:2])
    differences = sum(one != other for one, other in zip(violator, control, strict=False))
    if differences > 1:
        said.append(
            f"For {name}, no change of one segment gives a control, so the words differ in two."
        )
    return said


def _commonest(grammar: Grammar, counts: np.ndarray) -> list[str]:
    """The constraints whose count is above 0, with the largest first."""
    order = np.argsort(-counts, kind="stable")
    return [grammar.names[position] for position in order if counts[position]]


def _shortfall(
    grammar: Grammar, target: int, found: Found, wanted: int, lengths: Sequence[int] | None
) -> str:
    """How many pairs there are, and what blocks the rest. With a template, `lengths` is None."""
    name = grammar.names[target]
    if lengths is None:
        fitting = "that fit the template"
        remedy = "Try a looser or a longer template."
    else:
        fitting = f"of {min(lengths)} to {max(lengths)} segments"
        remedy = "A --template can ask for other lengths."
    if not found.violators:
        return f"For {name} there are 0 pairs: of the words {fitting}, none violates it. {remedy}"

    n_pairs = len(found.pairs)
    tried_all = found.tried == round(found.violators)
    number = f"only {counted(n_pairs, 'pair')}" if n_pairs else "0 pairs"
    outcome = "can be made" if tried_all else "could be found"
    violators = f"{found.violators:,.0f}" if found.violators < _TRILLION else "over a trillion"
    said = [
        f"For {name}, {number} of the {wanted} {outcome}.",
        f"Violators among the words {fitting}: {violators}.",
    ]
    if not tried_all:
        said.append(f"Tried: {found.tried:,}.")
    if found.real:
        said.append(f"Real words: {found.real:,}.")
    if found.lonely:
        cause = "is a real or used word, or breaks the template"
        if obstacles := _commonest(grammar, found.obstacles):
            cause = f"changes the violations of {listing(obstacles, _NAMED)}, or {cause}"
        said.append(f"With no control: {found.lonely:,}, since each repair {cause}.")
    crowded_out = found.tried - found.real - found.lonely - n_pairs
    if crowded_out:
        said.append(f"With only controls that other pairs need: {crowded_out:,}.")
    return " ".join([*said, remedy])
