"""Replicate Hayes and White (2013), from the dictionary to the Bayes factor."""

from pathlib import Path

import bayesphon as bp
from bayesphon.report import Page
from experiments.command import deliver, parser
from experiments.hayes_white2013 import analysis, report

arguments = parser("hayes_white2013", __doc__)
arguments.add_argument(
    "--trials",
    type=Path,
    help="single trials (participant, item, word, status, naturalness, rating), for all of Table 1",
)
arguments.add_argument(
    "--constraints", type=int, default=160, help="how many each learned grammar has"
)
arguments.add_argument(
    "--no-criteria", action="store_true", help="skip the three unseeded grammars of section 7.3"
)
arguments.add_argument(
    "--to-the-end", action="store_true", help="add a fourth: the whole default grammar"
)
options = arguments.parse_args()


def study() -> tuple[bp.Result, Page]:
    found = analysis.replicate(
        options.trials,
        options.constraints,
        criteria=not options.no_criteria,
        seed=options.seed,
        to_the_end=options.to_the_end,
    )
    settings = {
        "seed": options.seed,
        "constraints": options.constraints,
        "trials": str(options.trials) if options.trials else None,
    }
    result = bp.Result(settings, {}, found.tables, found.hobbling.posterior, found.grammar.texts)
    return result, report.page(found)


deliver(study, options)
