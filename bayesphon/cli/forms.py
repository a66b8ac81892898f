"""The commands that make an experiment's materials: `tableaux` and `stimuli`."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli import shared
from bayesphon.cli.grammars import FeaturesOrIPA, MaybeFeatures, Tiers, Weighted, open_grammar
from bayesphon.cli.shared import app, argument, deliver, option, roles


@app.command()
def tableaux(
    forms: Annotated[
        Path, argument("FORMS", "Columns input and output, and any labels and frequencies.")
    ],
    constraints: Annotated[
        Path, option("--constraints", "FILE", "Columns constraint, definition and perhaps tier.")
    ],
    features: FeaturesOrIPA = None,
    tiers: Tiers = None,
    changes: Annotated[
        Path | None,
        option(
            "--changes", "FILE", "Optional changes, such as k > tʃ / _ i, that generate candidates."
        ),
    ] = None,
    column: shared.Columns = None,
    out: shared.Out = Path("tableaux-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Work out tableaux from forms and definitions.

    Markedness is a star and a sequence: *[+dorsal][-back], *k i, *[-sonorant,+voice]# or
    *[αback][-αback]. Faithfulness is Max, Dep, Ident(voice) or *Map(k, tʃ), perhaps with a context
    in the input: Max[+nasal] / _ #.
    """

    def analysis() -> Any:
        files = {"features": features, "tiers": tiers, "changes": changes}
        return bp.make_tableaux(forms, constraints, columns=roles(column), **files)

    deliver("tableaux", analysis, out, no_report, overwrite)


@app.command()
def stimuli(
    grammar: Weighted,
    violate: Annotated[
        list[str],
        option("--violate", "CONSTRAINT", "The constraint to test. Repeat it for several."),
    ],
    pairs: Annotated[int, option("--pairs", "N", "How many pairs for each constraint.")] = 10,
    template: Annotated[
        str | None,
        option(
            "--template", "PATTERN", "A class or a segment for each place, as in '[-syllabic] a t'."
        ),
    ] = None,
    lexicon: Annotated[
        Path | None,
        option(
            "--lexicon", "FILE", "Real words: avoid them, and balance the neighbours among them."
        ),
    ] = None,
    features: MaybeFeatures = None,
    tiers: Tiers = None,
    out: shared.Out = Path("stimuli-result"),
    seed: shared.Seed = 0,
    no_report: shared.NoReport = False,
    overwrite: shared.Overwrite = False,
) -> None:
    """Make matched pairs of nonce words to test a constraint.

    One word of each pair violates it. The other differs minimally, does not, and has the same other
    violations.
    """

    def analysis() -> Any:
        opened = open_grammar(grammar, features, tiers)
        return bp.make_stimuli(
            opened, violate, pairs=pairs, template=template, lexicon=lexicon, seed=seed
        )

    deliver("stimuli", analysis, out, no_report, overwrite)
