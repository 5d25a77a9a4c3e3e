"""Planning for the belief task: which models are recovered, and what a pilot study says of its people."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError
from ..plan import AnalysisPlan
from ..simulation import (
    Piloted,
    Recovered,
    SessionLength,
    SimulatedPeople,
    SimulationSetup,
    TaskSimulation,
    cautious_sd,
    fitted_table,
)
from . import simulated
from .adjusted import FEWEST_IN_STUDY
from .adjusted_results import estimates_of
from .cohort import BeliefCohort
from .measures import Fits
from .models import ADJUSTED, M2, PRIORS, UPDATE, BeliefModel, with_added
from .simulated import BeliefPopulation


class BeliefSimulation(TaskSimulation[BeliefCohort, BeliefPopulation]):
    population_type = BeliefPopulation
    usual_people = (12, 20, 27, 40, 60)
    usual_difference = 0.06
    winner_of = "person"
    answers = staticmethod(simulated.simulate)

    def outcomes_of(self, model: BeliefModel) -> list[str]:
        return ["A"] if model.name == UPDATE.name else list(model.priors)

    def length(self, setup: SimulationSetup) -> SessionLength:
        """Events can be repeated in a simulation, unless each has a rate of its own."""
        if setup.study.belief.base_rates != "fixed":
            return SessionLength(setting="trials", session="main", step=1)
        events = sum(event.session == "main" for event in setup.materials[0].events)
        return SessionLength(setting="trials", session="main", step=1, most=events)

    def recoverable(self, setup: SimulationSetup) -> list[BeliefModel]:
        if setup.study.belief.protocol == "classic":
            return [ADJUSTED]
        return [ADJUSTED, *with_added(setup.plan.added_models(BeliefModel)).values()]

    def recover(
        self, setup: SimulationSetup, population: BeliefPopulation, people: SimulatedPeople, cohort: BeliefCohort
    ) -> Recovered:
        fits = Fits(cohort, setup.plan.added_models(BeliefModel))
        model = population.generating(setup)
        winners = []
        if model.name != ADJUSTED.name:  # which has no evidence to set against the others'
            best = np.argmax([fits[name].free_energy for name in fits.models], axis=0)
            winners = np.array(list(fits.models))[best].tolist()
        true = population.draw(setup, people, cohort.condition)
        estimates = [
            pd.DataFrame(columns).assign(true=true[:, index], parameter=parameter, scale="").dropna()
            for index, (parameter, columns) in enumerate(estimates_of(fits, model.name).items())
        ]
        return Recovered(estimates, winners)

    def piloted(self, folder: Path, plan: AnalysisPlan) -> Piloted:
        """The adjusted model's means stand for the plain update's too.

        Its simulated people follow m2, so m2 tells how they differ and how noisy they are, if the pilot had eBR.
        Pseudo-values from a few people scatter far too much for that.
        """
        model = ADJUSTED.name if plan.primary.belief_model == UPDATE.name else plan.primary.belief_model
        evidence = folder / "belief_evidence.csv"
        of_people = M2 if model == ADJUSTED.name and evidence.is_file() else model
        values = {name: rows["estimate"].mean() for name, rows in _estimates(folder, model).items()}
        for name, rows in _estimates(folder, of_people).items():
            alike = rows.groupby(["group", "condition"])["estimate"]  # an effect is no spread between people
            freedom = len(rows) - alike.ngroups
            variance = ((rows["estimate"] - alike.transform("mean")) ** 2).sum() / max(freedom, 1)
            values[f"sd_{name}"] = cautious_sd(variance, (rows["sd"] ** 2).mean(), freedom)
        if evidence.is_file():  # the paper's models count every habit as noise
            noise = fitted_table(evidence, ["noise_sd"], model=of_people)["noise_sd"]
            values |= {"noise_sd": math.sqrt((noise**2).mean()), "noise_growth": 0, "rounding": 0, "repeats": 0}
        first = fitted_table(folder / "belief_first_answers.csv", ["ebr", "e1"], ["participant", "valence"])
        return Piloted(values, {"first_answers": first})


def _estimates(folder: Path, model: str) -> dict[str, pd.DataFrame]:
    """A pilot study's estimates of each of a model's parameters, with their standard errors."""
    labels = ["parameter", "group", "condition"]
    fits = fitted_table(folder / "belief_parameters.csv", ["estimate", "sd"], labels, model=model).dropna()
    if fits.empty or fits["parameter"].value_counts().min() < FEWEST_IN_STUDY:
        raise UserError(
            f"{folder} holds fits of fewer than {FEWEST_IN_STUDY} people, too few to describe a population."
        )
    return {str(name): rows for name, rows in fits[fits["parameter"].isin(PRIORS)].groupby("parameter")}
