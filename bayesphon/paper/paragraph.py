"""A result's methods as a paragraph, with the software that made it and the works that it cites."""

import os

from bayesphon.results import Result
from bayesphon.results.prose import joined
from bayesphon.results.storage import versions_of
from bayesphon.saving import as_result

# Each is cited by its key, which `methods` looks for in the finished paragraph.
_WORKS = {
    "Boersma & Pater 2016": (
        "Boersma, P. & Pater, J. (2016). Convergence properties of a gradual learning algorithm "
        "for Harmonic Grammar. In J. J. McCarthy & J. Pater (eds.), *Harmonic Grammar and Harmonic "
        "Serialism*. Equinox."
    ),
    "Gelman, Meng & Stern 1996": (
        "Gelman, A., Meng, X.-L. & Stern, H. (1996). Posterior predictive assessment of model "
        "fitness via realized discrepancies. *Statistica Sinica* 6, 733–760."
    ),
    "Goldwater & Johnson 2003": (
        "Goldwater, S. & Johnson, M. (2003). Learning OT constraint rankings using a maximum "
        "entropy model. In *Proceedings of the Stockholm Workshop on Variation within Optimality "
        "Theory*, 111–120."
    ),
    "Hayes & White 2013": (
        "Hayes, B. & White, J. (2013). Phonological naturalness and phonotactic learning. "
        "*Linguistic Inquiry* 44, 45–75."
    ),
    "Hayes & Wilson 2008": (
        "Hayes, B. & Wilson, C. (2008). A maximum entropy model of phonotactics and phonotactic "
        "learning. *Linguistic Inquiry* 39, 379–440."
    ),
    "Hoffman & Gelman 2014": (
        "Hoffman, M. D. & Gelman, A. (2014). The No-U-Turn sampler: adaptively setting path "
        "lengths in Hamiltonian Monte Carlo. *Journal of Machine Learning Research* 15, 1593–1623."
    ),
    "Kass & Raftery 1995": (
        "Kass, R. E. & Raftery, A. E. (1995). Bayes factors. *Journal of the American Statistical "
        "Association* 90, 773–795."
    ),
    "Meng & Wong 1996": (
        "Meng, X.-L. & Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple "
        "identity: a theoretical exploration. *Statistica Sinica* 6, 831–860."
    ),
    "Mortensen et al. 2016": (
        "Mortensen, D. R., Littell, P., Bharadwaj, A., Goyal, K., Dyer, C. & Levin, L. (2016). "
        "PanPhon: a resource for mapping IPA segments to articulatory feature vectors. In "
        "*Proceedings of COLING 2016*, 3475–3484."
    ),
    "Neal 2011": (
        "Neal, R. M. (2011). MCMC using Hamiltonian dynamics. In S. Brooks, A. Gelman, G. L. Jones "
        "& X.-L. Meng (eds.), *Handbook of Markov Chain Monte Carlo*, 113–162. Chapman & Hall/CRC."
    ),
    "Nosofsky 1986": (
        "Nosofsky, R. M. (1986). Attention, similarity, and the identification–categorization "
        "relationship. *Journal of Experimental Psychology: General* 115, 39–57."
    ),
    "Phan, Pradhan & Jankowiak 2019": (
        "Phan, D., Pradhan, N. & Jankowiak, M. (2019). Composable effects for flexible and "
        "accelerated probabilistic programming in NumPyro. arXiv:1912.11554."
    ),
    "Tierney 1994": (
        "Tierney, L. (1994). Markov chains for exploring posterior distributions. *The Annals of "
        "Statistics* 22, 1701–1728."
    ),
    "Vehtari, Gelman & Gabry 2017": (
        "Vehtari, A., Gelman, A. & Gabry, J. (2017). Practical Bayesian model evaluation using "
        "leave-one-out cross-validation and WAIC. *Statistics and Computing* 27, 1413–1432."
    ),
    "Vehtari et al. 2021": (
        "Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. & Bürkner, P.-C. (2021). "
        "Rank-normalization, folding, and localization: an improved R-hat for assessing "
        "convergence of MCMC. *Bayesian Analysis* 16, 667–718."
    ),
    "Wilson 2006": (
        "Wilson, C. (2006). Learning phonology with substantive bias: an experimental and "
        "computational study of velar palatalization. *Cognitive Science* 30, 945–982."
    ),
    "Wood 2010": (
        "Wood, S. N. (2010). Statistical inference for noisy nonlinear ecological dynamic systems. "
        "*Nature* 466, 1102–1104."
    ),
}


def methods(result: Result | str | os.PathLike[str]) -> str:
    """Describe how a result was made: its model, priors, variation, sampler, checks and versions.

    Args:
        result: What an analysis returned, or a folder that holds a saved one.

    Returns:
        Markdown: one paragraph, and the references that it cites.

    Example, after `bayesphon example wug wug`:
        >>> text = bp.methods(bp.fit("wug/lexicon.csv", bp.normal(0, 5), method="map"))
        >>> "a normal prior with mean 0 and standard deviation 5" in text
        True
    """
    result = as_result(result)
    paragraph = " ".join([*result.methods(), _software_sentence(result)])
    cited = [work for key, work in _WORKS.items() if f"{key})" in paragraph]
    return "\n\n".join(["# Methods", paragraph, "## References", *cited]) + "\n"


def _software_sentence(result: Result) -> str:
    """The versions are those that made the result, whatever is installed now."""
    versions = versions_of(result)
    libraries = [
        f"JAX {versions['jax']}",
        f"NumPyro {versions['numpyro']} (Phan, Pradhan & Jankowiak 2019)",
        f"Optax {versions['optax']}",
        f"ArviZ (arviz-stats {versions['arviz-stats']})",
    ]
    return f"The analysis used bayesphon {versions['bayesphon']}, with {joined(libraries)}."
