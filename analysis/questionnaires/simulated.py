"""Simulated mood, for rehearsing its analysis. It has nothing to do with anyone's group or choices."""

import numpy as np
import pandas as pd

from ...stimuli.basics import generator
from ...stimuli.questionnaires.design import GRID_SCALES, GRID_SIZE, MOOD
from ...stimuli.study import Study
from ..simulation import RETEST

_PANAS = {"positive_affect": (10, 50), "negative_affect": (10, 50)}  # each scale's lowest and highest score


def mood_columns(study: Study, task: str, occasions: pd.DataFrame, seed: int) -> pd.DataFrame:
    """For each `participant` and `visit`: the scores of the Affect Grid and the PANAS, where the task asks them."""
    design = study.design(task)
    scales = dict.fromkeys(GRID_SCALES, (1, GRID_SIZE)) if study.mood.affect_grid else {}
    if study.mood.items.lower() == "panas":
        scales |= _PANAS
    columns = {}
    for scale, (low, high) in scales.items() if MOOD in design.also_uses else ():
        rng = generator(seed, MOOD, scale)
        lasting = rng.standard_normal(len(occasions))
        for point in ("start", *design.points):
            z = np.sqrt(RETEST) * lasting + np.sqrt(1 - RETEST) * rng.standard_normal(len(occasions))
            score = (low + high) / 2 + z * (high - low) / 6
            columns[f"{MOOD}_{scale}_{point}"] = score.round().clip(low, high).astype(int)
    return occasions.assign(**columns)
