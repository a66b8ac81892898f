"""Learning English from 16,230 words and 617 classes, and how good the grammars are."""

import bayesphon as bp
from benchmarks.measure import WORK, command, out
from benchmarks.phonotactics import FEATURES, FOLDER


def quality(name: str) -> None:
    grammar = bp.load(WORK / name)
    held_out = -bp.score(grammar, FOLDER / "lexicon_heldout.txt").summary()["log_probability"].mean()
    print(f"    {len(grammar.grammar)} constraints, {held_out:.2f} nats a held-out word", end="")
    for ratings in ("item_ratings", "daland_ratings"):
        table = bp.score(grammar, FOLDER / f"{ratings}.csv").summary()
        print(
            f", Spearman {-table['penalty'].corr(table['rating'].astype(float), 'spearman'):.3f} with {ratings}", end=""
        )
    print(flush=True)


def main() -> None:
    lexicon, first = FOLDER / "lexicon_train.txt", ["--max-constraints", 160]
    for criterion in ("evidence", "gain", "accuracy"):
        command(f"learn 160, {criterion}", "learn", lexicon, *FEATURES, *first, "--criterion", criterion, *out("g"))
        quality("g")
    (WORK / "tenfold.txt").write_text(lexicon.read_text() * 10)
    tenfold = [WORK / "tenfold.txt", "--counts", "use"]
    command("learn 160, evidence, ten times the lexicon", "learn", *tenfold, *FEATURES, *first, *out("g"))
    command("learn to the end, evidence", "learn", lexicon, *FEATURES, *out("g"))
    quality("g")


if __name__ == "__main__":
    main()
