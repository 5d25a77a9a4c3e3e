"""The belief task's columns, and what a table of them must satisfy."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...stimuli.belief.design import KINDS, RATINGS
from ..formats.columns import HOW, PLACE, WHO, Column, seconds
from ..formats.options import Options
from ..formats.tables import Table

ANSWERS = ("ebr", "e1", "e2")
LATER_PASSES = {"second": ["e2", "e2_rt"], "recall": ["recalled"], "ratings": list(RATINGS)}


def _percent(name: str, meaning: str, needed: bool = True, optional: bool = False) -> Column:
    return Column(name, "number", meaning, unit="percent", needed=needed, optional=optional, analysed=True, answer=True)


COLUMNS = (
    *WHO,
    Column("session", "text", "practice or main; then second, recall or ratings for a later pass over the events"),
    *PLACE,
    Column("event", "text", "The life event, as shown"),
    Column(
        "valence",
        "text",
        "negative; positive for an event that people want, so that a higher rate is good news; or neutral",
        words=tuple(KINDS),
    ),
    replace(
        _percent("ebr", "Estimated base rate: the risk of an average person. Empty in the classic protocol", False),
        also=("other_risk", "others_risk", "average_risk", "estimated_base_rate"),
    ),
    _percent("e1", "First estimate of one's own risk"),
    _percent("br", "Base rate shown"),
    _percent("e2", "Second estimate of one's own risk"),
    _percent("recalled", "The base rate as it was remembered", needed=False, optional=True),
    *(
        Column(name, "number", f"Rating of the event's {name}, from 1 to 6", analysed=True, answer=True, optional=True)
        for name in RATINGS
    ),
    Column("scale_low", "number", "The lowest answer possible", unit="percent", analysed=True, low=0, high=100),
    Column("scale_high", "number", "The highest answer possible", unit="percent", analysed=True, low=0, high=100),
    Column(
        "p_good",
        "number",
        "The chance of good news (for a neutral event, of a lower rate), before it was drawn; empty for a fixed rate",
        analysed=True,
    ),
    seconds("ebr_onset", "Onset of the eBR question"),
    seconds("ebr_rt", "Time to confirm eBR", analysed=True),
    seconds("e1_onset", "Onset of the E1 question"),
    seconds("e1_rt", "Time to confirm E1", analysed=True),
    seconds("br_onset", "Onset of the base rate"),
    seconds("e2_onset", "Onset of the E2 question"),
    seconds("e2_rt", "Time to confirm E2", analysed=True),
    Column("status", "text", "ok, missed (a deadline passed) or interrupted (the run stopped after BR appeared)"),
    *HOW,
)
DERIVED = (
    Column("news", "text", "good, bad or neutral. If all events are neutral, a lower rate counts as good"),
    Column("error", "number", "The size of the news, |eBR - BR|; without eBR, |E1 - BR|", unit="points"),
    Column("update", "number", "How far the estimate moved towards the news, on the event's main row", unit="points"),
)


def check(table: Table, trials: pd.DataFrame, options: Options) -> None:
    """Refuse sessions, valences and answers that cannot be, and fill in the defaults in `trials`."""
    trials["session"] = trials["session"].replace("", "main")
    table.refuse(
        ~trials["session"].isin(["practice", "main", *LATER_PASSES]),
        "session",
        "but must be practice or main. Use --column visit=session if it counts visits, or --ignore session",
    )
    later = trials["session"].isin(list(LATER_PASSES))
    table.refuse(later & (trials["event"] == ""), "event", "but a later pass is matched by its event. Fill it in")
    valences = table.words("valence")
    if (valences != "").any():
        remedy = "It describes the event, not the news. Recode it as in --value valence:1=positive, or --ignore valence"
        table.refuse(~valences.isin(list(KINDS)), "valence", f"but must be negative, positive or neutral. {remedy}")
    trials["valence"] = valences.replace("", "negative")

    for column in (*ANSWERS, "br", "recalled"):
        wrong = (trials[column] < 0) | (trials[column] > 100)
        table.refuse(
            wrong, column, "but must be from 0 to 100. Correct it, or name a code for no answer with --missing"
        )
    _refuse_proportions(table, trials)
    _check_scale(table, trials, options)


def _refuse_proportions(table: Table, trials: pd.DataFrame) -> None:
    numbers = trials[[*ANSWERS, "br", "recalled"]]
    fractional = (numbers % 1 > 0) & (numbers.groupby(trials["participant"]).transform("max") <= 1)
    columns = numbers.columns[fractional.any()].tolist()
    if columns:
        remedy = "Multiply this person's by 100"
        if (numbers[columns].max() <= 1).all():
            remedy = "Add: " + " ".join(f"--factor {column}=100" for column in columns)
        table.refuse(fractional[columns[0]], columns[0], f"which looks like a proportion, not percent. {remedy}")


def _check_scale(table: Table, trials: pd.DataFrame, options: Options) -> None:
    for column, end in zip(("scale_low", "scale_high"), options.scale or (1, 99), strict=True):
        trials[column] = float(end) if options.scale else trials[column].fillna(end)
    answers = trials[list(ANSWERS)]
    outside = answers.lt(trials["scale_low"], axis=0) | answers.gt(trials["scale_high"], axis=0)
    for column in ANSWERS:
        if outside[column].any():
            first = trials[outside[column]].iloc[0]
            remedy = "Correct it or, if the scale was wider, add --scale 0,100"
            if np.array_equal(np.unique(answers.to_numpy()[outside]), [0]) and outside.any().sum() == 1:
                remedy = (
                    "Nothing else is ever 0: does it stand for no answer? Then add --missing 0, or else --scale 0,100"
                )
            scale = f"{first['scale_low']:g} to {first['scale_high']:g}"
            table.refuse(outside[column], column, f"but the answer scale is {scale}. {remedy}")
