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
from .models import ADJUSTED, CLASSIC, M2, MODELS, PAPERS_MODELS, UPDATE, BeliefModel, further_models
from .simulated import BeliefPopulation

_LABELS = ["model", "parameter", "group", "condition"]


class BeliefSimulation(TaskSimulation[BeliefCohort, BeliefPopulation]):
    population_type = BeliefPopulation
    usual_people = (12, 20, 27, 40, 60)
    usual_difference = 0.06
    winner_of = "person"
    answer_columns = ("e2", "update")
    answers = staticmethod(simulated.answers)

    def length(self, setup: SimulationSetup) -> SessionLength:
        """The main session. Its events limit its length only with fixed rates: otherwise a simulation repeats them."""
        if setup.study.belief.base_rates != "fixed":
            return SessionLength(setting="trials", session="main", step=1)
        materials = setup.materials[0]
        events = sum(event.session == "main" for event in materials.events) // materials.visits_sharing
        return SessionLength(setting="trials", session="main", step=1, most=events)

    def recoverable(self, setup: SimulationSetup) -> list[BeliefModel]:
        further = further_models(setup.plan.added_models(BeliefModel)).values()
        if "ebr" in setup.study.belief.steps:
            return [ADJUSTED, *PAPERS_MODELS.values(), *further]
        return [ADJUSTED, CLASSIC, *further] if further else [ADJUSTED]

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
            pd.DataFrame(columns).assign(true=values, parameter=one.name, scale=one.scale).dropna()
            for one, values, columns in zip(
                model.parameters, true.T, estimates_of(fits, model.name).values(), strict=True
            )
        ]
        return Recovered(estimates, winners)

    def piloted(self, folder: Path, plan: AnalysisPlan) -> Piloted:
        """Read the population from a pilot study's fit. The adjusted model's means stand for the plain update's too.

        Its simulated people follow m2, so m2 tells how they differ and how noisy they are, if the pilot had eBR.
        Pseudo-values from a few people scatter far too much for that.
        """
        planned = plan.outcome("belief").model
        model = (
            ADJUSTED if planned == UPDATE.name else (MODELS | further_models(plan.added_models(BeliefModel)))[planned]
        )
        fits = fitted_table(folder / "belief_parameters.csv", ["estimate", "sd"], _LABELS).dropna()
        of_people = MODELS[M2] if model is ADJUSTED and M2 in set(fits["model"]) else model
        values = {name: rows["estimate"].mean() for name, rows in _estimates(fits, model, folder).items()}
        for name, rows in _estimates(fits, of_people, folder).items():
            alike = rows.groupby(["group", "condition"])["estimate"]  # an effect is no spread between people
            freedom = len(rows) - alike.ngroups
            variance = ((rows["estimate"] - alike.transform("mean")) ** 2).sum() / max(freedom, 1)
            values[f"sd_{name}"] = cautious_sd(variance, (rows["sd"] ** 2).mean(), freedom)
        if of_people not in (ADJUSTED, CLASSIC):  # the paper's way of fitting counts every habit as noise
            noise = fitted_table(folder / "belief_evidence.csv", ["noise_sd"], model=of_people.name)["noise_sd"]
            values |= {"noise_sd": math.sqrt((noise**2).mean()), "noise_growth": 0, "rounding": 0, "repeats": 0}
        trials = fitted_table(folder / "belief_predictions.csv", ["ebr", "e1"], ["participant", "valence", "model"])
        return Piloted(values, {"first_answers": trials[trials["model"] == trials["model"].iloc[0]]})


def _estimates(fits: pd.DataFrame, model: BeliefModel, folder: Path) -> dict[str, pd.DataFrame]:
    """A pilot study's estimates of each of a model's parameters, with their standard errors, on the fitted scales."""
    if model.name not in set(fits["model"]) and model is not ADJUSTED:
        raise UserError(f"{folder} holds no fits of the model '{model.name}'. Fit the pilot study with it.")
    estimates = {}
    for parameter in model.parameters:
        rows = fits[(fits["model"] == model.name) & (fits["parameter"] == parameter.name)]
        if len(rows) < FEWEST_IN_STUDY:
            raise UserError(
                f"{folder} holds fits of fewer than {FEWEST_IN_STUDY} people, too few to describe a population."
            )
        natural = rows["estimate"].to_numpy()
        fitted = {"estimate": parameter.fitted(natural), "sd": rows["sd"] / parameter.slope(natural)}
        estimates[parameter.fitted_name] = rows.assign(**fitted)
    return estimates
