"""The `gcm` command."""

from pathlib import Path
from typing import Annotated, Any

import bayesphon as bp
from bayesphon.cli.app import Run, analysis
from bayesphon.cli.options import Chains, Method, argument, option


@analysis
def gcm(
    confusions: Annotated[
        Path, argument("CONFUSIONS", "Counts, with stimuli in rows and responses in columns.")
    ],
    *,
    stimuli: Annotated[
        Path | None, option("--stimuli", "FILE", "Each sound's place on each dimension.")
    ] = None,
    dimensions: Annotated[
        int | None,
        option("--dimensions", "N", "Latent dimensions, without --stimuli.  [default: 2]"),
    ] = None,
    r: Annotated[int, option("--r", "1|2", "City-block or Euclidean distance.")] = 2,
    decay: Annotated[
        str, option("--decay", "exponential|gaussian", "How similarity falls.")
    ] = "exponential",
    changes: Annotated[
        Path | None,
        option("--changes", "FILE", "Each constraint's changes. Writes priors.csv for `compare`."),
    ] = None,
    tableaux: Annotated[
        Path | None,
        option(
            "--tableaux",
            "DIR",
            "A folder from `tableaux`, whose changes are used in place of those.",
        ),
    ] = None,
    rule: Annotated[
        str,
        option(
            "--rule",
            "sigma|mean",
            "Sigma is the least similarity s (Wilson's rule), or mu is -log s.",
        ),
    ] = "sigma",
    method: Method = None,
    chains: Chains,
    run: Run,
) -> "bp.GCMFit":
    """Estimate perceptual similarities from confusions.

    In the generalized context model, P(response j | stimulus i) is proportional to bias_j *
    exp(-distance_ij).
    """
    model = bp.GCM(confusions, stimuli, dimensions=dimensions, r=r, decay=decay)
    wanted = _changes(changes, tableaux)
    return bp.fit_gcm(model, method=method, changes=wanted, rule=rule, **chains.options(run.seed))


def _changes(file: Path | None, folder: Path | None) -> Any:
    if folder is None:
        return None if file is None else bp.read_changes(file)
    if file is not None:
        raise bp.InputError("Give --changes or --tableaux, not both.")
    result = bp.load(folder) if folder.is_dir() else None
    if not isinstance(result, bp.TableauxResult):
        raise bp.InputError(
            f"{folder}: is no folder that `tableaux` wrote. Give the folder, not a file in it."
        )
    return result
