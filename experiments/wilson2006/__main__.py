"""Replicate Wilson (2006), and weigh his bias against its rivals."""

from dataclasses import replace

import bayesphon as bp
from bayesphon.report import Page
from experiments.command import deliver, parser
from experiments.wilson2006 import analysis, report

arguments = parser("wilson2006", __doc__)
arguments.add_argument(
    "--joint", action="store_true", help="also infer the similarities from the confusions"
)
options = arguments.parse_args()


def study() -> tuple[bp.Result, Page]:
    comparison = analysis.evidence(joint=options.joint, seed=options.seed)
    tables = {"results": analysis.results(comparison), **comparison.tables}
    tables["sharing"] = analysis.sharing(comparison, seed=options.seed)
    if options.joint:
        tables |= analysis.perception(comparison, seed=options.seed)
    settings = comparison.settings | {"joint": options.joint}
    result = replace(comparison, settings=settings, tables=tables)
    return result, report.page(comparison, tables)


deliver(study, options)
