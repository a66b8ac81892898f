"""The speed of `tableaux` and `stimuli`. Run as `python -m benchmarks.materials [tableaux] [stimuli] [learned]`."""

import sys

import numpy as np
import pandas as pd

import bayesphon as bp
from benchmarks.measure import DATA, WORK, command, out

HAYES_WHITE = DATA / "hayes_white"
CONSONANTS = list("ptkbdgszmnlr")
VOWELS = list("ieaou")
DEFINITIONS = [
    *("Max", "Dep", "Max[+syllabic]", "Dep[+syllabic]", "Max[+nasal]", "Max / _ #", "Dep / # _"),
    *(f"Ident({feature})" for feature in ("voice", "nasal", "continuant", "high", "back", "labial")),
    *("Ident(voice)[-sonorant] / _ [+syllabic]", "*Map([+dorsal], [+coronal])"),
    *("*[-sonorant,+voice]#", "*[-syllabic]#", "*#[+syllabic]", "*[+syllabic][+syllabic]", "*[-syllabic][-syllabic]"),
    *("*[+dorsal][-back]", "*k i", "*[+nasal][-voice]", "*[-sonorant,αvoice][-sonorant,-αvoice]", "*[+dorsal]"),
    *("*[+syllabic][-voice][+syllabic]", "*[+strident][+high]", "*[-high,-low]"),
    *("*[αback][-αback] (tier=vowel)", "*[+labial][+labial] (tier=consonant)"),
]


def tableaux() -> None:
    """1,000 inputs of 8 segments. Each has 50 listed outputs, with up to three segments replaced or one edit."""
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(1000):
        slots = [CONSONANTS, VOWELS] * 4
        form = [str(rng.choice(slot)) for slot in slots]
        outputs = {"".join(form): None}
        while len(outputs) < 50:
            output = list(form)
            places = rng.choice(len(form), rng.integers(1, 4), replace=False)
            for place in places:
                output[place] = str(rng.choice(slots[place]))
            if len(places) == 1:
                output[places[0]] = str(rng.choice(["", form[places[0]] + "ə"]))
            if len(output) - sum(map(str.__eq__, form, output)) < 3 or np.diff(np.sort(places)).min() > 2:
                outputs["".join(output)] = None
        rows += [("".join(form), output, rng.poisson(1)) for output in outputs]
    pd.DataFrame(rows, columns=["input", "output", "frequency"]).to_csv(WORK / "forms.csv", index=False)
    pd.DataFrame({"constraint": DEFINITIONS, "definition": DEFINITIONS}).to_csv(WORK / "defined.csv", index=False)
    words = "tableaux", WORK / "forms.csv", "--constraints", WORK / "defined.csv"
    command(f"tableaux: 1,000 inputs, 50 candidates, {len(DEFINITIONS)} constraints", *words, *out("tableaux"))
    command("baseline: a MAP fit to them", "fit", WORK / "tableaux/tableaux.csv", "--method", "map", *out("fit"))


def pairs(label: str, names: list[str], *grammar: object) -> None:
    """Time one command for all the constraints, and check its words with `score`."""
    violate = [word for name in names for word in ("--violate", name)]
    command(label, "stimuli", *grammar, *violate, "--lexicon", HAYES_WHITE / "lexicon.txt", *out("stimuli"))
    command("baseline: score", "score", grammar[0], WORK / "stimuli/stimuli.csv", *grammar[1:], *out("score"))
    made = bp.load(WORK / "stimuli")
    table = made.summary()
    counts = bp.load(WORK / "score").tables["violations"].drop(columns="word")
    is_target = table["constraint"].to_numpy()[::2, None] == counts.columns.to_numpy()
    violators, controls = counts.to_numpy()[::2], counts.to_numpy()[1::2]
    right = ((violators != controls) == is_target).all(axis=1) & (controls[is_target] == 0)
    print(f"{right.sum()} of {len(right)} pairs confirmed; {(~controls.any(axis=1)).sum()} violate nothing else")
    print(*made.findings(), sep="\n")


def stimuli() -> None:
    chart = "--features", HAYES_WHITE / "features.txt"
    names = pd.read_csv(HAYES_WHITE / "groups.csv")["constraint"].tolist()
    pairs("stimuli: Hayes and White's 20 constraints", names, HAYES_WHITE / "grammar.txt", *chart)


def learned() -> None:
    """Every 25th constraint of a grammar of 500."""
    chart = bp.read_features(HAYES_WHITE / "features.txt")
    found = bp.learn(HAYES_WHITE / "lexicon.txt", chart, max_constraints=500)
    bp.save(found, WORK / "learned", report=False)
    pairs(f"stimuli: 20 of {len(found.grammar)} learned constraints", found.grammar.names[::25], WORK / "learned")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("tableaux", "stimuli", "learned"):
        {"tableaux": tableaux, "stimuli": stimuli, "learned": learned}[name]()
