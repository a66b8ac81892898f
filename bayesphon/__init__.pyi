from . import plot as plot
from .errors import (
    BayesphonError as BayesphonError,
    ConvergenceError as ConvergenceError,
    InfiniteOptimumError as InfiniteOptimumError,
    InputError as InputError,
)
from .framework.infer import infer as infer
from .framework.result import ModelFit as ModelFit
from .framework.speakers import (
    log_probabilities as log_probabilities,
    sample_effects as sample_effects,
    sample_speakers as sample_speakers,
)
from .framework.weights import learned_weights as learned_weights, sample_weights as sample_weights
from .inference import (
    Evidence as Evidence,
    Mode as Mode,
    Posterior as Posterior,
    find_mode as find_mode,
    find_modes as find_modes,
    rank as rank,
    sample as sample,
)
from .kit.model import Model as Model
from .kit.priors import Priors as Priors, normal as normal, read_priors as read_priors
from .kit.responses import (
    ChoiceOfTwo as ChoiceOfTwo,
    Choices as Choices,
    ContinuousRatings as ContinuousRatings,
    Guessing as Guessing,
    Observations as Observations,
    OrderedRatings as OrderedRatings,
    Rates as Rates,
    Responses as Responses,
    VaryingChoices as VaryingChoices,
    YesNo as YesNo,
)
from .learning.analyses.compare import compare as compare
from .learning.analyses.compare_words import (
    PhonotacticComparison as PhonotacticComparison,
    compare_phonotactics as compare_phonotactics,
)
from .learning.analyses.curves import learning_curve as learning_curve
from .learning.analyses.native import native_prior as native_prior
from .learning.analyses.plan import Plan as Plan, plan as plan
from .learning.analyses.result import ExperimentComparison as ExperimentComparison
from .paper import export as export, methods as methods
from .perception.bias import (
    mean_bias as mean_bias,
    read_changes as read_changes,
    sigma_bias as sigma_bias,
)
from .perception.gcm import GCMFit as GCMFit, fit_gcm as fit_gcm
from .perception.model import GCM as GCM, ConfusionCounts as ConfusionCounts
from .perception.read import read_confusions as read_confusions, read_stimuli as read_stimuli
from .phonotactics.analyses.chart import ChartResult as ChartResult, make_chart as make_chart
from .phonotactics.analyses.evaluate import Evaluation as Evaluation, evaluate as evaluate
from .phonotactics.analyses.learn import learn as learn
from .phonotactics.analyses.result import (
    LearnedGrammar as LearnedGrammar,
    PhonotacticFit as PhonotacticFit,
)
from .phonotactics.analyses.score import (
    GeneratedWords as GeneratedWords,
    Scores as Scores,
    generate as generate,
    score as score,
)
from .phonotactics.analyses.stimuli import (
    StimulusPairs as StimulusPairs,
    make_stimuli as make_stimuli,
)
from .phonotactics.analyses.syllabify import Syllables as Syllables, syllabify as syllabify
from .phonotactics.analyses.weigh import weigh as weigh
from .phonotactics.chart import Chart as Chart
from .phonotactics.grammar import Constraint as Constraint, Grammar as Grammar
from .phonotactics.likelihood import WordCounts as WordCounts
from .phonotactics.read.charts import read_features as read_features
from .phonotactics.read.grammars import read_grammar as read_grammar, read_groups as read_groups
from .phonotactics.words import read_lexicon as read_lexicon
from .ratings.fit import fit_ratings as fit_ratings
from .ratings.result import RatingsFit as RatingsFit
from .results import Result as Result
from .results.comparison import Comparison as Comparison
from .results.models import ModelComparison as ModelComparison
from .runtime.progress import watch as watch
from .saving import check_folder as check_folder, load as load, save as save
from .tableaux.analyses.compare import TableauxComparison as TableauxComparison
from .tableaux.analyses.constraints import compare_constraints as compare_constraints
from .tableaux.analyses.crossvalidate import (
    Validation as Validation,
    cross_validate as cross_validate,
    normal_grid as normal_grid,
)
from .tableaux.analyses.fit import Fit as Fit, fit as fit
from .tableaux.analyses.predict import Prediction as Prediction, predict as predict
from .tableaux.analyses.selection import Selection as Selection
from .tableaux.analyses.simulate import Simulation as Simulation, simulate as simulate
from .tableaux.analyses.tableaux import (
    TableauxResult as TableauxResult,
    make_tableaux as make_tableaux,
)
from .tableaux.analyses.wug import WugTest as WugTest, wug_test as wug_test
from .tableaux.data import Tableaux as Tableaux
from .tableaux.model.family import Family as Family
from .tableaux.model.grammar import GrammarModel as GrammarModel
from .tableaux.read.tables import read_tableaux as read_tableaux
from .tableaux.read.trials import read_trials as read_trials
