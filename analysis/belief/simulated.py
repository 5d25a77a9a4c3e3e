"""Simulated participants for the belief task. Their first answers match the paper's Table 1."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

from ...stimuli.basics import Array, generator
from ...stimuli.belief.base_rates import BaseRates
from ...stimuli.belief.design import BeliefDesign
from ...stimuli.belief.schedule import EventDeck, order_in
from ..history import TrialHistory
from ..simulation import Answers, Limits, Population, SimulatedPeople, SimulationSetup
from .cohort import turned_round
from .models import M2, MODELS, PARAMETERS, BeliefModel, BeliefTrials, further_models

# How people answer. The tidy ones, when fitted, give the paper's Table 1 and estimates.
_TIDY = {"noise_sd": 0.4, "noise_growth": 0.3, "rounding": 0.3, "repeats": 0.0}
_UNTIDY = {"noise_sd": 5.0, "noise_growth": 0.25, "rounding": 0.85, "repeats": 0.15}


@dataclass(frozen=True)
class BeliefPopulation(Population[BeliefModel]):
    """Simulated people for the belief task.

    The means and SDs are the paper's. In its protocol, people answer as tidily as its own did. Without eBR, or with E2
    in a later pass, they are untidy: noise_sd is 5, noise_growth 0.25, rounding 0.85 and repeats 0.15.

    Args:
        model: The name of one of our models, or a `BeliefModel`.
        means, sds: The mean and SD over people of each parameter on its fitted scale, as {"A": 0.1}.
        noise_sd: The SD of a second estimate, in percentage points.
        noise_growth: Further SD for each point of the expected update.
        rounding: The share of answers that go to the nearest multiple of 5.
        repeats: The share of trials on which a typical person simply gives E1 again.
        first_answers: A table with participant, valence, ebr and e1, as belief_predictions.csv has. Each simulated
            person then draws eBR and E1 from the trials of one of its people, for each kind of event that it has.
    """

    source: ClassVar[str] = "belief.the_paper"
    usual: ClassVar = PARAMETERS

    model: str | BeliefModel = M2
    noise_sd: float | None = None
    noise_growth: float | None = None
    rounding: float | None = None
    repeats: float | None = None
    first_answers: pd.DataFrame | None = field(default=None, repr=False, compare=False)

    def completed(self, setup: SimulationSetup) -> Self:
        usual = _TIDY if {"ebr", "e2"} <= set(setup.study.belief.sessions["main"]) else _UNTIDY
        return replace(self, **{name: value for name, value in usual.items() if getattr(self, name) is None})

    @property
    def habits(self) -> dict[str, float]:
        """The values of noise_sd, noise_growth, rounding and repeats, once the population is completed."""
        return {name: getattr(self, name) for name in _UNTIDY}

    def models(self, setup: SimulationSetup) -> dict[str, BeliefModel]:
        return MODELS | further_models(setup.plan.added_models(BeliefModel))

    def others(self, setup: SimulationSetup) -> dict[str, Limits]:
        return {"noise_sd": (0, 50), "noise_growth": (0, 5), "rounding": (0, 1), "repeats": (0, 0.95)}

    def noisier(self, factor: float) -> Self:
        """Multiply the noise by `factor`. A factor above 1 instead gives people with less noise the untidy habits."""
        habits = self.habits
        if factor > 1 and habits["noise_sd"] < _UNTIDY["noise_sd"]:
            return replace(self, **_UNTIDY)
        return replace(self, noise_sd=factor * habits["noise_sd"], noise_growth=factor * habits["noise_growth"])


class Believers:
    """Simulated people in one session. Their seeds decide their answers, which are alike with or without a screen."""

    def __init__(
        self, setup: SimulationSetup, population: BeliefPopulation, people: SimulatedPeople, session: str
    ) -> None:
        """Draw their events and first answers, in the order of the pass that shows the rates."""
        self.design: BeliefDesign = setup.study.belief
        self._habits = population.completed(setup).habits
        self.model = population.generating(setup)
        trials = self.design.lengths[session]
        self.has_ebr = "ebr" in self.design.steps
        materials = setup.materials[people.visit - 1]
        self.events = materials.events
        deck = EventDeck(self.design, materials, session, people.visit)
        dealt = [deck.dealt(*seeds) for seeds in zip(people.seeds, people.first_seeds, strict=True)]
        with_rate = session if session == "practice" else self.design.session_with("br")
        order = np.stack([order_in(with_rate, trials, seed) for seed in people.seeds])
        self.shown, self.conditions = (np.take_along_axis(np.stack(one), order, 1) for one in zip(*dealt, strict=True))
        of_visit = np.array([cell.condition(people.visit) for cell in people.cells], object)[:, None]
        labels = self.conditions + of_visit
        self.reversed = np.isin(labels, [name for name in set(labels.flat) if self.design.is_reversed(name)])
        self.valences = np.array([event.valence for event in self.events], object)[self.shown]
        self.desirable = self.valences == "positive"
        self.neutral = (self.valences == "neutral") & (self.valences != "neutral").any()
        self.parameters = {name: population.draw(setup, people, name) for name in set(self.conditions.flat)}

        # Standard normal draws: four traits of each person, and nine chances on each trial.
        luck = np.stack(
            [generator(seed, "belief answers", session).standard_normal((trials, 9)) for seed in people.seeds]
        )
        level, outlook, pace, inertia = people.traits(4, of="answers").T[..., None]
        spread, direction, distance, self._noise, repeat, *rounding, hesitation = luck.transpose(2, 0, 1)
        self._rounds = ndtr(rounding) < self._habits["rounding"]
        self._repeats = logit(self._habits["repeats"]) + 0.8 * inertia - logit(ndtr(repeat))

        # E1 lies below eBR on most trials, above it on some, and on the rest it is the same.
        low, high = self.design.answer_range
        real_ebr, real_e1 = self._real_answers(population.first_answers, ndtr(level), ndtr(spread))
        self.ebr = _or_else(real_ebr, self._answer(100 * ndtr(-0.12 + 0.39 * level + 0.95 * spread), self._rounds[0]))
        leaning = np.where(self.desirable, 0.9 - direction, direction) + 0.5 * outlook + (self.ebr - 46) / 80
        below = self.ebr - 0.8 * ndtr(distance) * (self.ebr - low)
        above = self.ebr + 0.7 * ndtr(distance) ** 2 * (high - self.ebr)
        own = np.select([leaning < 0.3, leaning > 0.6], [below, above], self.ebr)
        self.e1 = _or_else(real_e1, self._answer(own, self._rounds[1] & (own != self.ebr)))
        if not self.has_ebr:  # they then compare the rate with their own risk
            self.ebr = self.e1
        self.e2_rt = 2.75 * np.exp(0.3 * pace + 0.45 * hesitation)

    def trials(self, br: Array) -> BeliefTrials:
        """Everyone's trials up to the second estimate, had they been shown these rates."""
        low, high = self.design.answer_range
        return BeliefTrials(self.ebr, self.e1, br, (low, high), self.desirable, self.neutral)

    def e2(self, br: Array, history: TrialHistory | None = None, start: int = 0) -> Array:
        """Everyone's second estimates, had they been shown these rates. Their rows of the history begin at `start`."""
        shown = replace(self.trials(br), history=history, index=start + np.arange(br.size).reshape(br.shape))
        by_condition = [self.model.predict(shown, values) for values in self.parameters.values()]
        expected = np.select([self.conditions == name for name in self.parameters], by_condition)
        self.model.refuse_nan(expected)
        noise = (self._habits["noise_sd"] + self._habits["noise_growth"] * np.abs(expected)) * self._noise
        moved = self._answer(shown.e1 - shown.direction * (expected + noise), self._rounds[2])
        return np.where(expit(self._repeats - 0.06 * (shown.error - 13.5)) > 0.5, shown.e1, moved)

    def _real_answers(self, given: pd.DataFrame | None, who: Array, which: Array) -> Array:
        """eBR and E1 from `given`, or NaN. `who` and `which` lie between 0 and 1, and pick a person and their trials.

        Where this design asks for eBR and `given` lacks it, E1 is taken for it, and gives only the answers' level.
        """
        answers = np.full((*which.shape, 2), np.nan)
        for valence, rows in () if given is None else given.groupby("valence"):
            rows = rows.sort_values("participant", kind="stable")
            e1 = rows["e1"].where(rows["ebr"].notna() | (not self.has_ebr))
            pairs = np.column_stack([rows["ebr"].fillna(rows["e1"]), e1])
            _, first, count = np.unique(rows["participant"], return_index=True, return_counts=True)
            person = (who * len(first)).astype(int)
            alike = self.valences == valence
            answers[alike] = pairs[first[person] + (which * count[person]).astype(int)][alike]
        low, high = self.design.answer_range
        return answers.clip(low, high).round().transpose(2, 0, 1)

    def _answer(self, value: Array, to_five: Array) -> Array:
        low, high = self.design.answer_range
        return np.clip(np.where(to_five, 5 * np.round(value / 5), np.round(value)), low, high).astype(int)


def _or_else(real: Array, invented: Array) -> Array:
    return np.where(np.isnan(real), invented, real).astype(int)


def news(believers: Believers, people: SimulatedPeople, session: str) -> tuple[Array, Array]:
    """Each base rate and its chance of being good news, by the rule of a real run."""
    br = np.zeros_like(believers.ebr)
    p_good = np.full(br.shape, np.nan)
    if believers.design.base_rates == "fixed":
        return np.array([event.base_rate for event in believers.events])[believers.shown], p_good
    rule = BaseRates(believers.design, session, people.seeds, believers.events, believers.shown, believers.conditions)
    for index, (ebr, e1) in enumerate(zip(believers.ebr.T, believers.e1.T, strict=True)):
        br[:, index], p_good[:, index] = rule.draw(index, ebr, e1)
        rule.record(index, ebr, e1, br[:, index])
    return br, p_good


def answers(setup: SimulationSetup, population: BeliefPopulation, people: SimulatedPeople, session: str) -> Answers:
    """Simulate one session. A later pass's answer goes in the row of its event."""
    if session not in ("practice", "main"):
        return lambda history, start: pd.DataFrame()
    design = setup.study.belief
    believers = Believers(setup, population, people, session)
    br, p_good = news(believers, people, session)
    columns = {
        "participant": np.array(people.ids)[:, None],
        "condition": believers.conditions,
        "trial": np.arange(br.shape[1]) + 1,
        "event": np.array([event.text for event in believers.events], object)[believers.shown],
        "valence": believers.valences,
        "ebr": believers.ebr if believers.has_ebr else np.nan,
        "e1": believers.e1,
        "br": br,
        "e2": believers.e1,
        "scale_low": design.answer_range[0],
        "scale_high": design.answer_range[1],
        "p_good": p_good.round(4),
        "e2_rt": believers.e2_rt.round(3),
    }
    rows = pd.DataFrame({name: np.broadcast_to(values, br.shape).ravel() for name, values in columns.items()})

    def answered(history: TrialHistory | None, start: int) -> pd.DataFrame:
        given = rows.assign(e2=believers.e2(br, history, start).ravel()) if history else rows
        return turned_round(given.assign(reversed=believers.reversed.ravel())) if design.has_reversed else given

    return answered
