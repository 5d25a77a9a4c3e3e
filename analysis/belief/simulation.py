"""Planning for the belief task: which models are recovered, and what a pilot study says of its people."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from ...stimuli.errors import UserError
from ..plan import AnalysisPlan
from ..simulation import Recovered, SessionLength, SimulatedPeople, SimulationSetup, TaskSimulation, fitted_table
from . import simulated
from .adjusted import ADJUSTED
from .cohort import BeliefCohort
from .measures import Fits
from .models import PRIORS, BeliefModel
from .simulated import BeliefPopulation

_FEWEST_IN_PILOT = 5
_MOST_TRIALS = 5000


class BeliefSimulation(TaskSimulation[BeliefCohort, BeliefPopulation]):
    population_type = BeliefPopulation
    usual_people = (12, 20, 27, 40, 60)
    usual_difference = 0.06
    winner_of = "person"

    def outcomes_of(self, model: BeliefModel) -> list[str]:
        return list(model.priors)

    def length(self, setup: SimulationSetup) -> SessionLength:
        """Events can be repeated in a simulation, unless each has a rate of its own."""
        events = sum(event.session == "main" for event in setup.materials[0].events)
        most = events if setup.study.belief.base_rates == "fixed" else _MOST_TRIALS
        return SessionLength(setting="trials", session="main", step=1, most=most)

    def answers(
        self, setup: SimulationSetup, population: BeliefPopulation, people: SimulatedPeople, session: str
    ) -> pd.DataFrame:
        return simulated.simulate(setup, population, people, session)

    def recoverable(self, setup: SimulationSetup) -> list[BeliefModel]:
        if setup.study.belief.protocol == "classic":
            return [ADJUSTED]
        return list(BeliefPopulation().models(setup).values())

    def recover(
        self, setup: SimulationSetup, population: BeliefPopulation, people: SimulatedPeople, cohort: BeliefCohort
    ) -> Recovered:
        fits = Fits(cohort, setup.plan.added_models(BeliefModel))
        model = population.generating(setup)
        if model.name == ADJUSTED.name:
            # It has another likelihood, so its evidence cannot be set against the others'.
            fit = fits.adjusted
            parameters = ["alpha", "A"]
            winners = []
        else:
            best = np.argmax([fits[name].free_energy for name in fits.models], axis=0)
            fit = fits[model.name]
            parameters = list(model.priors)
            winners = np.array(list(fits.models))[best].tolist()
        lower, upper = fit.interval()
        columns = {"true": population.draw(setup, people, cohort.condition), "estimate": fit.mean}
        columns |= {"lower": lower, "upper": upper}
        estimates = [
            pd.DataFrame({name: values[:, index] for name, values in columns.items()}).assign(parameter=label, scale="")
            for index, label in enumerate(parameters)
        ]
        return Recovered(estimates, winners)

    def pilot_values(self, folder: Path, plan: AnalysisPlan) -> dict[str, float]:
        model = plan.primary.belief_model
        fits = fitted_table(folder / "belief_parameters.csv", ["estimate", "sd"], model=model)
        if fits.empty or fits["parameter"].value_counts().min() < _FEWEST_IN_PILOT:
            raise UserError(
                f"{folder} holds fits of fewer than {_FEWEST_IN_PILOT} people, too few to describe a population."
            )
        means = fits.groupby("parameter")["estimate"].mean()
        values = {"noise_growth": 0.0}
        for name, rows in fits[fits["parameter"].isin(PRIORS)].groupby("parameter"):
            # The spread of the estimates holds their errors too, so those are taken out.
            variance = rows["estimate"].to_numpy().var(ddof=1) - (rows["sd"] ** 2).mean()
            values[str(name)] = float(means[str(name)])
            values[f"sd_{name}"] = math.sqrt(variance) if variance > 0 else math.nan
        if model == ADJUSTED.name:
            values["noise_sd"] = math.exp(means["log_noise"])
            values["rounding"] = 1 - 1 / (1 + math.exp(means["fives"]) + math.exp(means["tens"]))
            values["repeats"] = expit(means["logit_stay"])
        else:  # the paper's models count every habit as noise
            noise = fitted_table(folder / "belief_evidence.csv", ["noise_sd"], model=model)["noise_sd"]
            values |= {"noise_sd": math.sqrt((noise**2).mean()), "rounding": 0, "repeats": 0}
        return values
