"""Which conditions share their exposure and noise."""

from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd

from bayesphon.errors import InputError, listing, suggestion
from bayesphon.learning.training import ONLY_CONDITION, Training
from bayesphon.tableaux.data import EXPERIMENT, label_name

Sharing: TypeAlias = dict[str, list[str]]  # the conditions of each sitting, by its label


def sharing_of(
    training: Training, responses: pd.DataFrame, source: str, apart: Sequence[str]
) -> tuple[Sharing, list[str]]:
    """The tested conditions share, unless `experiment` or a column of `apart` parts them.

    A column is looked for in the training, and then in the responses. Also gives the columns that
    did part them.
    """
    conditions = responses["condition"].unique().tolist()
    files = [(training.labels, training.source), (responses, source)]
    labels = {}
    for name in dict.fromkeys([EXPERIMENT, *apart]):
        found = (_by_condition(rows, file, name, conditions) for rows, file in files)
        label = next((one for one in found if one is not None), None)
        if label is None and name in apart:
            columns = [
                column for rows, _ in files for column in rows.select_dtypes(exclude="number")
            ]
            raise InputError(
                f"{training.source}: there is no column '{name}' to keep conditions apart by, nor "
                f"in {source}. {suggestion(name, dict.fromkeys(columns))}"
            )
        if label is not None and label.nunique() > 1:
            labels[name] = label
    if len(conditions) == 1:
        return all_apart(conditions), []
    if not labels:
        return {ONLY_CONDITION: conditions}, []
    table = pd.DataFrame(labels)
    if not table.duplicated().any():
        return all_apart(conditions), list(labels)
    groups = table.groupby(list(table), sort=False)
    return {", ".join(key): rows.index.tolist() for key, rows in groups}, list(labels)


def all_apart(conditions: Sequence[str]) -> Sharing:
    return {name: [name] for name in conditions}


def _by_condition(
    rows: pd.DataFrame, source: str, name: str, conditions: list[str]
) -> pd.Series | None:
    """Each condition's label in a column, if the rows have that."""
    headers = {str(column).casefold(): column for column in rows}
    column = headers.get(label_name(name).casefold())
    if column is None:
        return None
    labels = rows[column].astype(str).groupby(rows["condition"]).unique()[conditions]
    for condition, own in labels.items():
        if len(own) > 1:
            raise InputError(
                f"{source}: the condition '{condition}' has several labels under '{name}': "
                f"{listing(own)}. Give each group of participants its own name under 'condition'."
            )
    return labels.str[0]
