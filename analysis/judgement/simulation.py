"""Planning for the judgement task: what is recovered, what the design can tell apart, and what a pilot study says."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.assignment import cells
from ...stimuli.errors import UserError
from ..cautions import Caution
from ..plan import AnalysisPlan
from ..simulation import (
    DesignLimits,
    Piloted,
    Recovered,
    SessionLength,
    SimulatedPeople,
    SimulationSetup,
    TaskSimulation,
    TiedPair,
    cautious_sd,
    fitted_table,
)
from .cautions import on_the_ridge
from .cohort import Choices, JudgementCohort
from .likelihood import FEWEST_FOR_HIERARCHY, choices_for, design_ridge, fit_together
from .measures import Fits
from .models import JudgementModel, models_for
from .simulated import TWINS, JudgementPopulation, Observers

_PEOPLE_FOR_LIMITS = 400


class JudgementSimulation(TaskSimulation[JudgementCohort, JudgementPopulation]):
    population_type = JudgementPopulation
    usual_people = (16, 32, 48, 72, 96)
    usual_difference = 0.5
    winner_of = "study"  # since people are fitted together
    answer_columns = ("choice", "rt", "outcome")
    answers = staticmethod(Observers)

    def length(self, setup: SimulationSetup) -> SessionLength:
        session = setup.plan.primary.judgement_session
        step = 2 if session == "3" else len(setup.study.judgement.session1_levels)
        return SessionLength(setting=f"session{session}_trials", session=session, step=step)

    def cohort(
        self, setup: SimulationSetup, population: JudgementPopulation, people: SimulatedPeople, session: str
    ) -> JudgementCohort | None:
        """Build the cohort directly, or return None if a model may read the trials' columns."""
        planned = population.models(setup)[setup.plan.outcome("judgement").model]
        if planned.sees_one_trial and population.generating(setup).sees_one_trial:
            return _cohort(setup, population, people, session)
        return None

    def recoverable(self, setup: SimulationSetup) -> list[JudgementModel]:
        stakes_vary = setup.plan.primary.judgement_session == "3"
        two_gabor_contrasts = stakes_vary and bool(setup.study.judgement.low_contrast)
        return list(models_for(stakes_vary, two_gabor_contrasts, setup.plan.added_models(JudgementModel)).values())

    def recover(
        self, setup: SimulationSetup, population: JudgementPopulation, people: SimulatedPeople, cohort: JudgementCohort
    ) -> Recovered:
        models = Fits(cohort, setup.plan).models
        fits = {name: fit_together(model, choices_for(model, cohort)) for name, model in models.items()}
        generating = population.generating(setup)
        own = fits[generating.name]
        truth = generating.outcome_values(population.draw(setup, people))
        estimates = []
        for name, (estimate, lower, upper) in own.fitted_intervals.items():
            columns = {"true": truth[name], "estimate": estimate, "lower": lower, "upper": upper}
            estimates.append(pd.DataFrame(columns).assign(parameter=name, scale=own.model.outcomes[name].scale))
        return Recovered(estimates, [min(fits, key=lambda name: fits[name].with_evidence().ibic())])

    def limits(self, setup: SimulationSetup, population: JudgementPopulation) -> DesignLimits:
        if setup.plan.primary.judgement_session != "3":
            return DesignLimits()
        population = replace(population, model="stake_weight")
        fits = {}
        agreement = {}
        for swap in (True, False):
            fits[swap], agreement[swap] = _fit_a_crowd(setup, population, swap)
        findings = [Caution("judgement.gain_from_swapping", swapped=agreement[True], plain=agreement[False])]
        own = fits[setup.study.judgement.swap_sides]
        ridge = design_ridge(own.models["lapse"], own.cohort.choices[:2], population.sigma_ratio)
        if not ridge.confounded:
            return DesignLimits(findings=[*findings, Caution("judgement.no_ridge", se=ridge.log_c_loss_se)])
        tied = [TiedPair(model, "delta", "c_loss") for model in ("no_lapse", "lapse")]
        return DesignLimits(tied, findings, [on_the_ridge(ridge, with_remedy=True)])

    def piloted(self, folder: Path, plan: AnalysisPlan) -> Piloted:
        session = plan.primary.judgement_session
        labels = {"model": plan.outcome("judgement").model, "session": session, "group": "all"}
        rows = fitted_table(folder / "judgement_population.csv", ["mean", "sd", "collapsed"], **labels)
        if rows.empty:
            raise UserError(
                f"{folder} holds no population of the model '{labels['model']}' for session {session}. That needs a "
                f"fit of it to a pilot study of {FEWEST_FOR_HIERARCHY} people or more."
            )
        values = dict(zip(rows["parameter"], rows["mean"], strict=True))
        people = fitted_table(folder / "judgement_evidence.csv", ["people"], (), **labels)["people"].iloc[0]
        for name, sd in zip(rows["parameter"], rows["sd"].mask(rows["collapsed"] > 0), strict=True):
            values[f"sd_{name}"] = cautious_sd(sd**2, 0, people - 1)  # the estimated prior holds no errors
        if "log_sigma_low" in values:
            values["sigma_ratio"] = math.exp(values["log_sigma_low"] - values["log_sigma"])
        if "vertical" not in values:  # the pilot study's spread of the bias holds it already
            values["sd_vertical"] = 0
        return Piloted({name: value for name, value in values.items() if name.removeprefix("sd_") not in TWINS})


def _cohort(
    setup: SimulationSetup, population: JudgementPopulation, people: SimulatedPeople, session: str
) -> JudgementCohort:
    """Build a cohort straight from simulated choices. Everyone answers in time, so no trial is left out."""
    observers = Observers(setup, population, people, session)
    trials = observers.trials
    _, gambled = observers.choose(trials)
    sides = np.where(trials.side[:, 0] > 0, "right", "left")
    return JudgementCohort(
        rows=pd.DataFrame({"visit": [people.visit], "condition": people.cells[0].condition(people.visit)}),
        people=list(people.ids),
        quality=pd.DataFrame(
            {"group": [cell.group for cell in people.cells], "win_side": sides, "display": ""}, list(people.ids)
        ),
        session=session,
        choices=Choices(trials, 2.0 * gambled - 1, np.ones(gambled.shape)),
        gabor_contrasts=2 if trials.faint.any() else 1,
    )


def _fit_a_crowd(setup: SimulationSetup, population: JudgementPopulation, swap_sides: bool) -> tuple[Fits, float]:
    """Many people's fits on this design with or without a swap, and how their net_bias correlates with the truth."""
    design = setup.study.judgement.model_copy(update={"swap_sides": swap_sides})
    setup = replace(setup, study=setup.study.model_copy(update={"judgement": design}))
    seeds = range(_PEOPLE_FOR_LIMITS)
    people = SimulatedPeople([f"{seed:03}" for seed in seeds], seeds, seeds, cells([]) * (len(seeds) // 2))
    fits = Fits(_cohort(setup, population, people, "3"), setup.plan)
    truth = population.generating(setup).outcome_values(population.draw(setup, people))["net_bias"]
    return fits, np.corrcoef(truth, fits["stake_weight"].outcomes["net_bias"])[0, 1]
