"""What can go wrong in a session of the belief task. Nothing here looks at whether news was good or bad."""

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.quality import QualityRules
from ..cautions import Caution
from ..quality import SHORTEST_STRETCH, Inspection, Place, QualityIndicator, Trials, habit, places_of, series_of, timed
from .cohort import with_later_passes
from .models import PAPERS_MODELS, BeliefTrials

_FEWEST_CHANGED = 0.05  # someone who changes no more than this share of their estimates never took part
_ROUNDING = 2  # points by which rounding to five alone can move an answer
_SCATTERS = np.array([[1.5], [3], [6], [10]])  # of attentive people's second estimates, in points
_NUMBERS = ["trial", "ebr", "e1", "br", "e2", "e2_rt", "scale_low", "scale_high", "sitting"]


def trials_for_quality_check(rows: pd.DataFrame) -> pd.DataFrame:
    """One visit's main trials, each with its second estimate and the place at which that was asked."""
    rows = rows.assign(asked_at=rows["trial"].where(rows["session"] == "second"), reading_s=_time_to_first_answer(rows))
    main = pd.concat(with_later_passes(alike) for _, alike in rows.groupby("condition"))
    return main.sort_index()[["participant", "paused", "simulated", "asked_at", "reading_s", *_NUMBERS]]


def _time_to_first_answer(rows: pd.DataFrame) -> pd.Series:
    """Each main trial's first response time, which includes reading the event. Without onsets, eBR comes before E1."""
    numbers = list(rows.select_dtypes("number").columns)
    steps = [name.removesuffix("_rt") for name in numbers if name.endswith("_rt") and f"{name[:-3]}_onset" in numbers]
    onsets = rows[[f"{step}_onset" for step in steps]].to_numpy(float)
    times = rows[[f"{step}_rt" for step in steps]].to_numpy(float)
    of_first = times[np.arange(len(rows)), np.nan_to_num(onsets, nan=np.inf).argmin(axis=1)]
    as_usual = rows["ebr_rt"].where(rows["ebr"].notna(), rows["e1_rt"])
    return as_usual.mask(np.isfinite(onsets).sum(axis=1) > 0, of_first).where(rows["session"] == "main")


def inspect(trials: Trials, rules: QualityRules) -> Inspection:
    """Look for signs of poor quality in one session. A separate pass of second estimates is read in its own order."""
    has_ebr = np.isfinite(trials["ebr"]).any()
    first = "ebr" if has_ebr else "e1"
    two_passes = np.isfinite(trials["asked_at"]).any()
    places = places_of(np.full(len(trials["e1"]), "first" if two_passes else ""), trials["trial"])
    quick = trials["reading_s"] < rules.belief_reading_s
    signs = [habit("belief.unread", quick, timed(trials, "reading_s"), places, most=0.5, spoiled=0.97)]
    for step in dict.fromkeys([first, "e1"]):
        again = trials[step] == np.roll(trials[step], 1)
        signs.append(habit(f"belief.same_{step}", again, np.isfinite(trials[step]), places, most=0.5, spoiled=0.97))

    strip = []
    if two_passes:
        strip += series_of("first", places, trials["e1"])
        order = np.argsort(trials["asked_at"], kind="stable")
        trials = {name: values[order] for name, values in trials.items()}
        places = places_of(np.full(len(order), "second"), trials["asked_at"])
    e1 = trials["e1"]
    br = trials["br"]
    e2 = trials["e2"]
    news = br - trials[first]
    answered = np.isfinite(news + e1 + e2)
    update = np.sign(news) * (e2 - e1)
    # Whoever takes themselves for average may rightly give the rate as their own risk.
    could_differ = answered & (e1 != br) & ((e1 != trials["ebr"]) | ~has_ebr)
    hasty = trials["e2_rt"] < rules.belief_update_s
    signs += [
        habit("belief.missed", ~answered, np.ones(len(e2), bool), places, most=0.2, spoiled=0.8),
        habit("belief.hasty", hasty, timed(trials, "e2_rt"), places, most=0.5, spoiled=0.97),
        habit("belief.unchanged", e2 == e1, answered, places, most=0.8, spoiled=0.995),
        habit("belief.copied", e2 == br, could_differ, places, most=0.5, spoiled=0.97),
        habit("belief.away", update < 0, answered & (np.abs(update) > _ROUNDING), places, most=0.4, spoiled=0.8),
        _at_random(trials, trials[first], answered, places),
    ]

    strip += [*series_of("update", places, update), *series_of("time", places, trials["e2_rt"])]
    doubts = _past_the_limits(update[answered & (news != 0)], rules)
    ruled_out_by = ["belief.past_limit", *(["belief.suspected"] if rules.belief_suspicion_excludes else [])]
    # A short session holds too little evidence for the test of stretches to find this.
    never_changes = answered.sum() >= SHORTEST_STRETCH and (e2 != e1)[answered].mean() <= _FEWEST_CHANGED
    throughout = "belief.unchanged" if never_changes else ""
    return Inspection(signs, doubts, int(answered.sum()), len(e2), strip, throughout, ruled_out_by)


def _past_the_limits(updates: Array, rules: QualityRules) -> list[Caution]:
    """Cautions for the first paper's exclusion limits, if the study sets them. Like it, they use whole percentages."""
    doubts = []
    for what, happened, limit in (
        ("belief.unchanged", updates == 0, rules.belief_unchanged_limit),
        ("belief.away", updates < 0, rules.belief_away_limit),
    ):
        if limit and happened.any() and round(happened.mean(), 2) >= limit:
            doubts.append(Caution("belief.past_limit", what=what, share=happened.mean(), limit=limit))
    return doubts


def _at_random(trials: Trials, ebr: Array, answered: Array, places: list[Place]) -> QualityIndicator:
    """The indicator of random answers. An attentive E2 is near the span of E1, BR and each model's full update."""
    shown = BeliefTrials(ebr, trials["e1"], trials["br"], (trials["scale_low"], trials["scale_high"]))
    full = [model.predict(shown, np.empty((1, 0))) for model in PAPERS_MODELS.values() if not model.parameters]
    anchors = np.stack([shown.e1, shown.br, *(shown.e1 - shown.direction * update for update in full)])
    low = anchors.min(axis=0)
    high = anchors.max(axis=0)
    outside = np.maximum(np.maximum(low - trials["e2"], trials["e2"] - high), 0)
    anywhere = 1 / (trials["scale_high"] - trials["scale_low"] + 1)
    near = np.exp(-outside / _SCATTERS) / (high - low + 2 * _SCATTERS)
    attentive = np.where(answered, np.log(0.97 * near + 0.03 * anywhere), 0)
    return QualityIndicator(attentive, {"belief.at_random": [np.log(anywhere) * answered]}, places)
