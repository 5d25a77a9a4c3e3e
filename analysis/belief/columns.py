"""The belief task's columns, and what a table of them must satisfy."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...stimuli.belief.design import KINDS
from ...stimuli.belief.steps import RATINGS, STEPS
from ...stimuli.errors import refuse_together
from ..formats.columns import HOW, PLACE, WHO, Column, seconds, times_of
from ..formats.options import Options, option
from ..formats.tables import Table

ANSWERS = ("ebr", "e1", "e2")
_OTHER_NAMES = {"ebr": ("other_risk", "others_risk", "average_risk", "estimated_base_rate")}


def _percent(step: str) -> Column:
    """The column for a step's percentage. Every run has those of the paper's steps, but a fit can do without eBR."""
    column = Column(step, "number", STEPS[step].meaning, unit="percent", analysed=True, answer=True)
    needed = step in ("e1", "br", "e2")
    return replace(column, needed=needed, optional=not needed and step != "ebr", also=_OTHER_NAMES.get(step, ()))


def _times(step: str) -> tuple[Column, ...]:
    if step == "br":
        return (seconds("br_onset", "Onset of the base rate"),)
    return times_of(step, STEPS[step].label if step in STEPS else step, usual=step in ANSWERS)


COLUMNS = (
    *WHO,
    Column("session", "text", "practice or main; then second, recall, ratings or passN for a later pass"),
    *PLACE,
    Column("event", "text", "The life event, as shown"),
    Column(
        "valence",
        "text",
        "negative; positive for an event that people want, so that a higher rate is good news; or neutral",
        words=tuple(KINDS),
    ),
    Column(
        "reversed",
        "switch",
        "1 if the row's percentages are chances that the event will not happen. The fit takes 100 minus each",
        analysed=True,
        optional=True,
    ),
    *map(_percent, STEPS),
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
    *(column for step in (*STEPS, *RATINGS) for column in _times(step)),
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
    refuse_together(partial(part, table, trials, options) for part in (_check_sessions, _check_valence, _check_answers))


def _check_sessions(table: Table, trials: pd.DataFrame, _: Options) -> None:
    trials["session"] = trials["session"].replace("", "main")
    later = trials["session"].isin(["second", "recall", "ratings", *(f"pass{number}" for number in range(2, 13))])
    table.refuse(
        ~later & ~trials["session"].isin(["practice", "main"]),
        "session",
        "but must be practice or main. Use --column visit=session if it counts visits, or --ignore session",
    )
    table.refuse(later & (trials["event"] == ""), "event", "but a later pass is matched by its event. Fill it in")


def _check_valence(table: Table, trials: pd.DataFrame, _: Options) -> None:
    valences = table.words("valence")
    if (valences != "").any():
        unknown = ~valences.isin(list(KINDS))
        theirs = [value for value in table.text("valence")[unknown].unique()[:3] if value]
        recodings = " ".join(option("--value", f"valence:{value}=KIND") for value in sorted(theirs))
        remedy = f"Put each value's kind in place of KIND in {recodings}" if theirs else "Fill it in"
        cause = "but must be negative, positive or neutral. It describes the event, not the news"
        table.refuse(unknown, "valence", f"{cause}. {remedy}, or add --ignore valence")
    trials["valence"] = valences.replace("", "negative")


def _check_answers(table: Table, trials: pd.DataFrame, options: Options) -> None:
    remedy = "Correct it, or name a code for no answer with --missing"
    numbers = trials[list(STEPS)].dropna(axis=1, how="all")
    if (numbers > 100).any().sum() > 1 and numbers[numbers > 100].nunique().max() > 3:  # too many to be codes
        remedy = "If they are counts, as out of 1,000, bring them to percent as in "
        remedy += " ".join(f"--factor {column}=100/1000" for column in numbers)
    for column in numbers.columns:
        table.refuse((numbers[column] < 0) | (numbers[column] > 100), column, f"but must be from 0 to 100. {remedy}")
    _refuse_proportions(table, trials)
    _check_scale(table, trials, options)


def _refuse_proportions(table: Table, trials: pd.DataFrame) -> None:
    numbers = trials[list(STEPS)]
    fractional = (numbers % 1 > 0) & (numbers.groupby(trials["participant"]).transform("max") <= 1)
    columns = numbers.columns[fractional.any()].tolist()
    if columns:
        remedy = "Multiply this person's by 100"
        if (numbers[columns].max() <= 1).all():
            remedy = "Add: " + " ".join(f"--factor {column}=100" for column in columns)
        table.refuse(fractional[columns[0]], columns[0], f"which looks like a proportion, not percent. {remedy}")


def _check_scale(table: Table, trials: pd.DataFrame, options: Options) -> None:
    low, high = options.scale or (1, 99)
    for column, end, end_if_reversed in (("scale_low", low, 100 - high), ("scale_high", high, 100 - low)):
        ends = trials["reversed"].map({False: float(end), True: float(end_if_reversed)})
        trials[column] = ends if options.scale else trials[column].fillna(ends)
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
