"""The two experiments, and the joint model of confusions and responses."""

import time

import bayesphon as bp
from benchmarks.measure import command, out
from experiments.wilson2006.analysis import EXPOSURE
from models import wilson2006 as wilson
from models.wilson2006_perception import joint


def main() -> None:
    command("Wilson (2006)", *out("wilson"), module="experiments.wilson2006")
    command("Hayes and White (2013)", *out("hayes"), module="experiments.hayes_white2013")
    training, responses = (
        made.tableaux.select(wilson.WILSONS_CONSTRAINTS) for made in (wilson.training(), wilson.responses())
    )
    start = time.perf_counter()
    priors = {"joint": joint(), "unbiased": wilson.unbiased()}
    result = bp.compare(training, priors, responses=responses, exposure=EXPOSURE, apart="condition", sensitivity=False)
    print(f"The joint model against no bias, with evidence: {time.perf_counter() - start:.0f} s")
    print(result.tables["diagnostics"].to_string(index=False))


if __name__ == "__main__":
    main()
