"""Predictions for new tableaux, as a result of their own."""

from bayesphon.analyses.fitting import Fit, agreement
from bayesphon.files import Source
from bayesphon.results import Result
from bayesphon.tableaux import Tableaux, read_tableaux


class Prediction(Result):
    """A grammar's probabilities for new tableaux, in the table `predictions`."""

    kind = "prediction"

    def findings(self) -> list[str]:
        return agreement(self.tables["predictions"])


def predict(grammar: Fit, tableaux: Source | Tableaux, *, temperature: float = 1.0) -> Prediction:
    """Apply a fitted grammar to tableaux. Harmonies are divided by `temperature`."""
    tableaux = read_tableaux(tableaux)
    tables = {"predictions": grammar.predict(tableaux, temperature=temperature), "weights": grammar.summary()}
    return Prediction({"tableaux": tableaux.source, "temperature": temperature}, {}, tables)
