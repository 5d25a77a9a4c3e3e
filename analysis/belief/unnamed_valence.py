"""Recognising a column that holds the events' valence under a name that we do not know, by what it does."""

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError
from ..formats.options import option

_ALPHA = 0.05  # as in the test that would find the asymmetry, if the valence were known
_FEWEST_PEOPLE = 3


def refuse_unnamed_valence(trials: pd.DataFrame, unexplained: pd.DataFrame) -> None:
    """Refuse a column of two levels, in which people's preference for lower rates runs opposite ways.

    Taken for adverse events alone, the two would cancel out. `unexplained` has the labels of each unknown column.
    """
    if trials["valence"].nunique() > 1:
        return
    for name in unexplained.columns:
        levels = unexplained[name].replace("", np.nan).dropna()
        if levels.nunique() == 2 and _run_opposite_ways(_asymmetries(trials.loc[levels.index], levels)):
            one, other = sorted(levels.unique())

            def offer(positive: str, negative: str, name: str = name) -> str:
                recodings = [f"valence:{positive}=positive", f"valence:{negative}=negative"]
                return " ".join([option("--column", f"valence={name}"), *(option("--value", to) for to in recodings)])

            raise UserError(
                f"{trials.at[levels.index[0], 'file']} has a column '{name}' that we do not know. In one of its levels "
                "people follow lower rates more, and in the other higher rates, as with adverse and positive events.\n"
                f"If '{one}' marks the events that people want, add: {offer(one, other)}\n"
                f"If '{other}' does, add: {offer(other, one)}\n"
                f"If it is a condition, and every event was adverse, add: {option('--column', f'condition={name}')}\n"
                f"To do without it, add: {option('--ignore', name)}"
            )


def _asymmetries(trials: pd.DataFrame, levels: pd.Series) -> pd.DataFrame:
    """The learning rate after lower rates minus that after higher ones, as people x levels."""
    error = trials["br"] - trials["ebr"].fillna(trials["e1"])
    sums = pd.DataFrame({"product": (trials["e2"] - trials["e1"]) * error, "square": error**2})[error != 0].dropna()
    sums = sums.groupby([trials["participant"], levels, np.sign(error)]).sum()
    rates = (sums["product"] / sums["square"]).unstack().reindex(columns=[-1, 1])
    return (rates[-1] - rates[1]).unstack().dropna()


def _run_opposite_ways(asymmetries: pd.DataFrame) -> bool:
    from ..inference.classical import t_test  # it needs scipy

    values = asymmetries.to_numpy(float)
    people, levels = values.shape
    if people < _FEWEST_PEOPLE or levels != 2 or values.mean(axis=0).prod() >= 0:
        return False
    p = t_test(values[:, 0] - values[:, 1]).p
    return bool(np.isnan(p) or p < _ALPHA)  # there is no p if everyone has the very same difference
