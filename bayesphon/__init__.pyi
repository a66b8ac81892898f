from . import plot as plot
from .analyses.charting import ChartResult as ChartResult, make_chart as make_chart
from .analyses.comparing import compare as compare
from .analyses.evaluating import Evaluation as Evaluation, evaluate as evaluate
from .analyses.evidence_table import Comparison as Comparison
from .analyses.experiment_curves import learning_curve as learning_curve
from .analyses.fitting import Fit as Fit, fit as fit
from .analyses.learning import learn as learn
from .analyses.native import native_prior as native_prior
from .analyses.pairing import StimulusPairs as StimulusPairs, make_stimuli as make_stimuli
from .analyses.perceiving import GCMFit as GCMFit, fit_gcm as fit_gcm
from .analyses.planning import Plan as Plan, plan as plan
from .analyses.predicting import (
    Prediction as Prediction,
    predict as predict,
    simulate as simulate,
)
from .analyses.rating import RatingsFit as RatingsFit, fit_ratings as fit_ratings
from .analyses.scoring import Scores as Scores, generate as generate, score as score
from .analyses.selecting import Selection as Selection, compare_constraints as compare_constraints
from .analyses.syllabifying import Syllables as Syllables, syllabify as syllabify
from .analyses.tabulating import TableauxResult as TableauxResult, make_tableaux as make_tableaux
from .analyses.validating import (
    Validation as Validation,
    cross_validate as cross_validate,
    normal_grid as normal_grid,
)
from .analyses.weighing import (
    PhonotacticFit as PhonotacticFit,
    compare_phonotactics as compare_phonotactics,
    weigh as weigh,
)
from .analyses.wugs import wug_test as wug_test
from .errors import (
    BayesphonError as BayesphonError,
    ConvergenceError as ConvergenceError,
    InfiniteOptimumError as InfiniteOptimumError,
    InputError as InputError,
)
from .inference import (
    Evidence as Evidence,
    Mode as Mode,
    Posterior as Posterior,
    find_mode as find_mode,
    find_modes as find_modes,
    rank as rank,
    sample as sample,
)
from .model import Model as Model
from .paper import export as export, methods as methods
from .perception import (
    GCM as GCM,
    mean_bias as mean_bias,
    read_changes as read_changes,
    read_confusions as read_confusions,
    read_stimuli as read_stimuli,
    sigma_bias as sigma_bias,
)
from .phonotactics import (
    Chart as Chart,
    Constraint as Constraint,
    Grammar as Grammar,
    read_features as read_features,
    read_grammar as read_grammar,
    read_groups as read_groups,
    read_lexicon as read_lexicon,
)
from .priors import Priors as Priors, normal as normal, read_priors as read_priors
from .progress import watch as watch
from .results import Result as Result
from .saving import check_folder as check_folder, load as load, save as save
from .tableaux import (
    GrammarModel as GrammarModel,
    Tableaux as Tableaux,
    read_tableaux as read_tableaux,
    read_trials as read_trials,
)
