"""From rows of trials to people x trials arrays."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError

MOST_CELLS = 1_000_000


class ByPerson(NamedTuple):
    people: list[str]  # sorted
    used: Array  # people x trials: whether the cell holds a row
    columns: dict[str, Array]  # people x trials. A spare cell repeats the person's first.


def by_person(rows: pd.DataFrame, columns: list[str]) -> ByPerson:
    """Reshape these columns of the trials into people x trials arrays."""
    person, people = pd.factorize(rows["participant"], sort=True)
    position = rows.groupby(person).cumcount().to_numpy()
    shape = len(people), position.max() + 1
    if shape[0] * shape[1] > MOST_CELLS:
        raise UserError(
            f"{shape[0]:,} people with up to {shape[1]:,} trials each are past the limit of {MOST_CELLS:,} for people "
            "times trials. Check the participant column, or fit them in parts."
        )
    source = np.repeat(np.unique(person, return_index=True)[1], shape[1]).reshape(shape)
    source[person, position] = np.arange(len(rows))
    used = np.arange(shape[1]) < np.bincount(person)[:, None]
    return ByPerson(list(people), used, {name: rows[name].to_numpy(float)[source] for name in columns})


def masked_mean(values: Array, mask: Array) -> Array:
    """The mean of the finite, marked values along the last axis, or NaN where there are none."""
    mask = mask & np.isfinite(values)
    count = mask.sum(axis=-1)
    return np.where(count > 0, np.where(mask, values, 0).sum(axis=-1) / np.maximum(count, 1), np.nan)


def bin_means(bins: Array, values: Array) -> Array:
    """The mean of the values in each bin that has any, in the order of the bins."""
    member = np.unique(bins, return_inverse=True)[1]
    return np.bincount(member, values) / np.bincount(member)
