"""Methods for the analyses of word lists, and for what is made from forms."""

from bayesphon.errors import counted
from bayesphon.paper.grammars import sensitivity
from bayesphon.paper.inference import estimation_sentences, evidence_sentences, is_first_release
from bayesphon.paper.priors import prior_sentences
from bayesphon.paper.wording import joined, label, labels
from bayesphon.phonotactics.chart import DEFAULT_TIER
from bayesphon.results import Result

GRAMMAR = "a maximum entropy phonotactic grammar (Hayes & Wilson 2008)"
MODEL = (
    "A word's probability among all strings of its length is proportional to the exponential of "
    "minus its weighted violations, and was computed exactly."
)
_PANPHON = "Features were assigned to IPA symbols from PanPhon's table (Mortensen et al. 2016)."
_CRITERIA = {
    "evidence": "an approximate Bayes factor with a prior that favours short constraints",
    "gain": "the approximate gain in log-likelihood, less a charge for length",
    "accuracy": "accuracy (observed over expected violations) and then generality",
}
_MEASURES = {
    "nats": "a word's mean cost in nats given its length",
    "spearman": "the Spearman correlation with the ratings",
    "auc": "the area under the ROC curve for legal against illegal words",
}


def grammar(result: Result) -> list[str]:
    weights = result.tables["weights"]
    is_learned = "criterion" in result.settings
    size = counted(len(weights), "constraint")
    words = counted(round(result.facts["n"]), "word")
    verb = f"learned {GRAMMAR} of {size} from" if is_learned else f"fitted {GRAMMAR} of {size} to"
    said = [f"We {verb} {words}.", MODEL]
    if result.facts.get("counts") == "ignore":
        said.append("Each distinct word counted once, whatever its frequency.")
    if "segments" in result.tables:
        said.append(_PANPHON)
    said += _tiers(result)
    said += _search(result) if is_learned else []
    if "inviolable" in result.facts:
        said.append(
            "The weights were then fitted under a half Student-t prior with 3 degrees of freedom "
            "and an inferred scale, which was widened to a standard deviation of 30 for "
            f"{counted(len(result.facts['inviolable']), 'constraint')} with no exceptions."
        )
    else:
        said += prior_sentences(weights)
    said += estimation_sentences(result) + evidence_sentences(result)
    if "tests" in result.tables:
        said.append(
            "Single constraints were tested by likelihood ratios against χ² with one degree of "
            "freedom, which does not allow for their having been selected on the same words."
        )
    if "evaluation" in result.tables:
        share = result.settings["holdout"]
        said.append(
            f"A random {100 * share:g}% of the words (seed {result.settings['seed']}) was held out."
        )
        said += _baselines(result)
    return said


def comparison(result: Result) -> list[str]:
    hypotheses = labels(result.tables["comparison"]["hypothesis"])
    said = [f"We compared {hypotheses} by their evidence, as priors on {GRAMMAR}.", MODEL]
    said += prior_sentences(result.tables["priors"]) + estimation_sentences(result)
    return said + evidence_sentences(result) + sensitivity(result)


def scores(result: Result) -> list[str]:
    table = result.tables["scores"]
    said = [f"We scored {counted(len(table), 'word')} with {GRAMMAR}.", MODEL]
    said.append("A word's penalty is the weighted sum of its violations.")
    if "low" in table:
        said.append("Penalties are at the posterior mean weights, with central 95% intervals.")
    if "neighbours" in table:
        said.append(
            "Neighbours are the lexicon's words at an edit distance of 1, and the bigram model "
            "had interpolated Kneser–Ney smoothing."
        )
    return said


def evaluation(result: Result) -> list[str]:
    words = counted(result.facts["words"], "word")
    return [f"We evaluated {GRAMMAR} on {words}.", MODEL, *_baselines(result)]


def stimuli(result: Result) -> list[str]:
    settings = result.settings
    table = result.tables["stimuli"]
    said = [
        f"We drew {counted(len(table) // 2, 'pair')} of nonce words from {GRAMMAR} (seed "
        f"{settings['seed']}).",
        f"In each, one word violates the target ({labels(table['constraint'].unique())}). Its "
        "control does not, differs from it in one segment (or two, where one would not do), and "
        "has the same violations of every other constraint.",
    ]
    if settings["template"]:
        said.append(f"All words fit the template {label(settings['template'])}.")
    if settings["lexicon"]:
        said.append(
            "Real words were avoided, and violators and controls were balanced as far as possible "
            "for their numbers of lexical neighbours at an edit distance of 1."
        )
    return said


def chart(result: Result) -> list[str]:
    facts = result.facts
    return [
        _PANPHON,
        f"The chart keeps {counted(facts['features'], 'feature')} for "
        f"{counted(facts['segments'], 'segment')}: those of the familiar classes, and beyond them "
        "only what it takes to single out each segment.",
    ]


def syllables(result: Result) -> list[str]:
    words = counted(len(result.summary()), "word")
    return [f"Coda consonants were marked in {words} by the principle of maximal onset."]


def tableaux(result: Result) -> list[str]:
    tables = result.tables
    said = [
        f"Violations of {counted(len(tables['constraints']), 'constraint')} were computed from "
        f"their definitions for {counted(len(tables['candidates']), 'candidate')} of "
        f"{counted(result.facts['inputs'], 'input')}, after aligning each with its input."
    ]
    if generated := result.facts.get("generated"):
        said.append(f"Listed changes generated {generated:,} of the candidates.")
    if "from IPA" in result.settings["features"]:
        said.append(_PANPHON)
    return said


def _tiers(result: Result) -> list[str]:
    named = [tier for tier in result.tables["weights"]["tier"].unique() if tier != DEFAULT_TIER]
    said = []
    if result.settings.get("learn_tiers"):
        said.append(
            "Tiers were sought by comparing the lexicon with shuffled copies that keep its trigram "
            "counts."
        )
    if named:
        said.append(f"Some constraints apply on a tier: {labels(named)}.")
    return said


def _search(result: Result) -> list[str]:
    settings = result.settings
    criterion = _CRITERIA[settings["criterion"]]
    said = [
        "Constraints were added one at a time, by exact search over sequences of natural classes, "
        f"and all weights were refitted after each. They were ranked by {criterion}."
    ]
    options = []
    if settings.get("max_size"):
        options.append(f"had at most {settings['max_size']} feature matrices")
    if settings.get("complements"):
        options.append("could have one complemented class")
    if options:
        said.append(f"A constraint {joined(options)}.")
    if given := settings.get("given_constraints"):
        said.append(f"The search started from {counted(given, 'given constraint')}.")
    if not is_first_release(result):
        said.append(
            "During the search, the weights' prior had a standard deviation of "
            f"{settings['sigma']:g}."
        )
    return [*said, f"Learning stopped when {result.facts['stopped']}."]


def _baselines(result: Result) -> list[str]:
    table = result.tables["evaluation"]
    measures = joined([text for name, text in _MEASURES.items() if name in table])
    has_judgements = "spearman" in table or "auc" in table
    neighbours = ", and beside neighbourhood density" if has_judgements else ""
    return [
        "The grammar was set beside unigram, bigram and trigram models with interpolated "
        f"Kneser–Ney smoothing{neighbours}, by {measures}.",
        "The 95% intervals are by bootstrap over words, and take the grammar as given.",
    ]
