"""Belief trials, ready to fit: the paper's exclusions of trials."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.belief.design import KINDS
from ...stimuli.belief.steps import RATINGS, STEPS, Pass
from ...stimuli.errors import UserError
from ..history import PART, TrialHistory
from ..inference.arrays import by_person, masked_mean
from ..task import USED, Cohort, SortedTrials
from .models import BeliefTrials

OUTLIER_SD = 4
# rows that are used, though not as others are
LATER_PASS = "belief.later_pass"
OUTLIER = "belief.outlier"
_ANSWERS = ["ebr", "e1", "br", "e2"]


@dataclass(frozen=True)
class Updates:
    """A cohort's updates, as people x trials. `used` marks the trials that count."""

    trials: BeliefTrials
    e2: Array
    answered: Array
    used: Array

    @classmethod
    def without_outliers(cls, trials: BeliefTrials, e2: Array, answered: Array) -> "Updates":
        """Make the updates, leaving unused the trials where EE = 0 and then those over 4 SD from the person's mean."""
        used = answered & (trials.error > 0)
        update = trials.update(e2)
        deviation = update - masked_mean(update, used)[:, None]
        variance = (np.where(used, deviation, 0) ** 2).sum(axis=1) / np.maximum(used.sum(axis=1) - 1, 1)
        outlying = deviation**2 > OUTLIER_SD**2 * variance[:, None] + 1e-9
        return cls(trials, e2, answered, used & ~outlying)

    @cached_property
    def update(self) -> Array:
        return self.trials.update(self.e2)

    @cached_property
    def good(self) -> Array:
        return self.used & (self.trials.valence > 0)

    @cached_property
    def bad(self) -> Array:
        return self.used & (self.trials.valence < 0)

    @property
    def had_both(self) -> Array:
        """Who had good news and bad, and so has an asymmetry."""
        return np.asarray(self.good.any(axis=1) & self.bad.any(axis=1))

    def by_news(self, values: Array) -> tuple[Array, Array]:
        """Each person's mean after good news, and after bad news."""
        return masked_mean(values, self.good), masked_mean(values, self.bad)

    @property
    def informative(self) -> Array:
        """A mask of the answered trials with EE > 0. It keeps outliers, which only the paper's analyses leave out."""
        return self.answered & (self.trials.error > 0)

    def valence_weights(self, covariates: Sequence[Array]) -> Array:
        """Weights on the updates that give good minus bad news in each person's regression; NaN if it has no answer."""
        counted = self.good | self.bad
        design = np.stack([np.ones_like(self.e2), *covariates], axis=2) * counted[..., None]
        good = self.good.astype(float)[..., None]
        unexplained = (good - design @ (np.linalg.pinv(design, rcond=1e-10) @ good))[..., 0]
        size = (unexplained**2).sum(axis=1, keepdims=True)
        possible = (size > 1e-6) & (counted.sum(axis=1, keepdims=True) > len(covariates) + 2)
        return unexplained / np.where(possible, size, np.nan)


@dataclass(frozen=True, kw_only=True)
class BeliefCohort(Cohort):
    """A cohort whose rows are the main trials, each with what any later pass asked about its event."""

    updates: Updates
    extras: dict[str, Array]  # the kind of event, e2_rt, and any recalled rates and ratings
    classic: bool  # there is no eBR, and E1 stands in its place
    passes: Sequence[Pass] = ()  # as far as the rows show them

    @cached_property
    def kinds(self) -> dict[str, Array]:
        """Each valence that the events have, with the mask of its trials."""
        masks = {name: self.updates.answered & (self.extras["kind"] == kind) for name, kind in KINDS.items()}
        return {name: mask for name, mask in masks.items() if mask.any()}

    @cached_property
    def events(self) -> Array:
        """For each person, the tuple of the events in their trials. It is empty where events have no names."""
        named = self.rows[self.rows["event"] != ""]
        texts = named["event"].to_numpy(object)
        theirs = {name: tuple(texts[own]) for name, own in named.groupby("participant").indices.items()}
        return pd.Series([theirs.get(name, ()) for name in self.people]).to_numpy()

    @property
    def ratings(self) -> dict[str, Array]:
        """Each rating of the events, centred on the person's own mean, and 0 where it is missing."""
        given = {name: self.extras[name] for name in RATINGS if name in self.extras}
        return {name: np.nan_to_num(x - masked_mean(x, self.updates.used)[:, None]) for name, x in given.items()}


def exclude_trials(rows: pd.DataFrame, history: TrialHistory | None = None) -> SortedTrials[BeliefCohort]:
    """Leave out the practice, trials with a missing answer and trials with EE = 0, as the paper does.

    `rows` are the checked trials of one visit and condition.
    """
    main = with_later_passes(rows)
    classic = _is_classic(main)
    if classic:
        main = main.assign(ebr=main["e1"])
    missing = main[_ANSWERS].isna().any(axis=1)
    no_error = ~missing & (main["ebr"] == main["br"])
    usable = main[~missing & ~no_error]

    reasons = pd.Series(LATER_PASS, rows.index).mask(rows["session"] == "practice", "belief.practice")
    reasons[main.index] = np.select([missing, no_error], ["belief.missing", "belief.no_news"], USED)
    if usable.empty:
        return SortedTrials(reasons, [])

    extras = ["kind", *(name for name in ("e2_rt", "recalled", *RATINGS) if usable[name].notna().any())]
    numbers = [*_ANSWERS, "scale_low", "scale_high", "index", *extras]
    people, present, cells = by_person(usable.assign(kind=usable["valence"].map(KINDS), index=usable.index), numbers)
    scale = cells["scale_low"], cells["scale_high"]
    answers = cells["ebr"], cells["e1"], cells["br"]
    trials = BeliefTrials(
        *answers, scale, *event_kinds(cells["kind"]), history=history, index=cells["index"].astype(int)
    )
    updates = Updates.without_outliers(trials, cells["e2"], present)
    reasons[usable.index[~updates.used[present]]] = OUTLIER

    counts = pd.DataFrame({"trials": 1, "missing": missing, "no_error": no_error}).groupby(main["participant"]).sum()
    quality = _quality(rows.groupby("participant")[["group"]].first().join(counts), updates, people)
    cohort = BeliefCohort(
        rows=usable,
        people=people,
        quality=quality,
        history=history,
        updates=updates,
        extras={name: cells[name] for name in extras},
        classic=classic,
        passes=_passes_in(rows, classic),
    )
    return SortedTrials(reasons, [cohort])


def _passes_in(rows: pd.DataFrame, classic: bool) -> list[Pass]:
    """The steps that have answers in each pass. Their order within a pass is not known."""
    steps = [step for step in (*STEPS, *RATINGS) if not (classic and step == "ebr")]
    answered = rows[steps].notna().groupby(rows["session"]).any()
    passes = {str(session): tuple(compress(steps, row)) for session, row in answered.iterrows()}
    usual_order = ["main", *sorted(name for name in passes if name.startswith("pass")), "second", "recall", "ratings"]
    return [passes[name] for name in usual_order if passes.get(name)]


def event_kinds(kinds: Array) -> tuple[Array, Array]:
    """Which events are desirable, and which neutral. If all are neutral, a lower rate stands in for good news."""
    return kinds > 0, (kinds == 0) & kinds.any()


def trials_for_history(rows: pd.DataFrame) -> pd.DataFrame:
    """The practice and the main trials, with `valence` as models have it. A file's own columns stay."""
    main = pd.concat(with_later_passes(alike) for _, alike in rows.groupby("condition"))
    rows = pd.concat([turned_round(rows[rows["session"] == "practice"]), main]).sort_index()
    ebr, e1, br = rows[["e1" if _is_classic(main) else "ebr", "e1", "br"]].to_numpy(float).T
    trials = BeliefTrials(
        ebr,
        e1,
        br,
        (rows["scale_low"].to_numpy(), rows["scale_high"].to_numpy()),
        *event_kinds(rows["valence"].map(KINDS).to_numpy()),
    )
    measures = {name: getattr(trials, name) for name in ("error", "personal", "bayes_update")}
    measures["update"] = trials.update(rows["e2"].to_numpy(float))
    measures = {name: values for name, values in measures.items() if name not in rows}
    return rows.assign(**measures, valence=trials.valence, **{PART: (rows["session"] == "main").astype(int)})


def _quality(everyone: pd.DataFrame, updates: Updates, people: list[str]) -> pd.DataFrame:
    """Add the fitted people's counts and shares of updates to `everyone`, which has groups and counts of rows."""
    kinds = {"outliers": updates.answered & ~updates.used, "used": updates.used}
    kinds |= {"good": updates.good, "bad": updates.bad}
    counts = pd.DataFrame({name: trials.sum(axis=1) for name, trials in kinds.items()}, index=people)
    quality = everyone.join(counts).fillna(0)
    quality = quality.astype(dict.fromkeys(quality.columns.drop("group"), int))
    quality["share_unchanged"] = pd.Series(masked_mean(updates.update == 0, updates.answered), index=people)
    quality["share_away"] = pd.Series(masked_mean(updates.update < 0, updates.answered), index=people)
    return quality


def with_later_passes(rows: pd.DataFrame) -> pd.DataFrame:
    """The main trials, with reversed percentages turned round and later passes' answers joined by event."""
    rows = turned_round(rows).assign(e2_rt=rows["e2_rt"].where(~rows["paused"]))
    main = rows[rows["session"] == "main"]
    key = ["participant", "event"]
    numbers = rows.select_dtypes("float").columns.drop("trial", errors="ignore")
    for session, later in rows[~rows["session"].isin(["practice", "main"])].groupby("session"):
        if (doubled := later.duplicated(key)).any():
            row = later[doubled].iloc[0]
            raise UserError(f"{row['file']}, row {row['row']}: the {session} pass has this event twice. Remove one.")
        if session == "second":  # another program may also have asked for E2 at once
            main = main.assign(e2=main["e2"].mask(main["participant"].isin(later["participant"])))
        answered = later.set_index(key)[numbers].dropna(axis=1, how="all")
        main = main.fillna(main[key].join(answered, on=key).drop(columns=key))
    return main


def turned_round(rows: pd.DataFrame) -> pd.DataFrame:
    """Replace each percentage in the reversed rows by 100 minus it. Doing so twice restores the rows."""
    if not rows["reversed"].any():
        return rows
    sources = {name: name for name in STEPS if name in rows} | {"scale_low": "scale_high", "scale_high": "scale_low"}
    return rows.assign(**{name: rows[name].mask(rows["reversed"], 100 - rows[of]) for name, of in sources.items()})


def _is_classic(main: pd.DataFrame) -> bool:
    """Whether eBR is absent, or a copy of E1, for everyone."""
    asked = main[main["e1"].notna()]
    has_ebr = asked["ebr"].notna().groupby(asked["participant"]).any()
    if has_ebr.any() and not has_ebr.all():
        raise UserError(
            f"{has_ebr.idxmin()} has no eBR, but {has_ebr.idxmax()} has. The two protocols cannot be pooled: fit "
            "them apart."
        )
    # Someone who confirms the starting number on every trial has E1 = eBR too, but did answer about eBR.
    copied = (asked["ebr"] == asked["e1"])[asked["ebr"].notna()].all() and asked["sitting"].isna().all()
    return bool(copied or not has_ebr.any())
