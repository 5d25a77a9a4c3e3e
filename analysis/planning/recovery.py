"""Parameter and model recovery: each model in turn makes the data, and the real analysis fits them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from ...stimuli.basics import derive_seed
from ..inference.claims import decide_claim
from ..inference.questions import Question
from ..simulation import DesignLimits, Population, Recovered, SimulationSetup, TiedPair
from ..study.contrasts import table_of_estimates
from ..task import TaskDefinition
from ..workers import Progress, run_simulations
from .simulation import Scenario, cohorts_of, make_people, people_at_visit, trials_of

INSEPARABLE = 0.95  # the correlation of two parameters' errors
_ESTIMATES = ["model", "parameter", "scale", "study", "person", "true", "estimate", "lower", "upper"]


@dataclass(frozen=True, kw_only=True)
class Recovery:
    """The results of parameter and model recovery over simulated studies."""

    lead: str  # the model of the study's primary outcome
    added: list[str]
    winner_of: str
    estimates: pd.DataFrame  # a row for each simulated person and parameter, on the fitted scale
    summary: pd.DataFrame  # a row for each model and parameter; `twin` is any that it cannot be told from
    trade_offs: pd.DataFrame
    confusion: pd.DataFrame
    limits: DesignLimits

    @property
    def headlines(self) -> pd.DataFrame:
        """The summary's rows for the lead and added models, and for any parameter that the design ties to another."""
        shown = self.summary[self.summary["model"].isin([self.lead, *self.added])]
        tied = {name for pair in self.limits.tied for name in (pair.parameter, pair.other)}
        others = self.summary[self.summary["parameter"].isin(tied - set(shown["parameter"]))]
        return pd.concat([shown, others.tail(len(tied))])

    @property
    def winners(self) -> pd.Series:
        """How often each model won when the lead one made the data, the commonest first."""
        rows = self.confusion[self.confusion["model"] == self.lead]
        return rows.set_index("winner")["share"].sort_values(ascending=False, kind="stable")


def recover(
    task: TaskDefinition,
    setup: SimulationSetup,
    population: Population,
    people: int,
    studies: int,
    *,
    seed: int,
    workers: int | None,
    progress: Progress,
) -> Recovery:
    """Simulate and fit so many studies of one visit for each model."""
    simulation = task.simulation()
    setup = replace(setup, study=setup.study.model_copy(update={"visits": 1, "conditions": ()}))
    cases = [(model, number) for model in simulation.recoverable(setup) for number in range(studies)]
    jobs = [
        partial(
            _one_study, task, setup, replace(population, model=model), people, derive_seed(seed, model.name, number)
        )
        for model, number in cases
    ]
    frames = []
    winners = []
    claims = []
    for (model, number), (recovered, claimed) in zip(cases, run_simulations(jobs, workers, progress), strict=True):
        frames += [own.assign(model=model.name, study=number + 1, person=own.index + 1) for own in recovered.estimates]
        winners += [(model.name, winner) for winner in recovered.winners]
        claims.append((model.name, claimed))
    estimates = pd.concat(frames, ignore_index=True)[_ESTIMATES]
    trade_offs = _trade_offs(estimates)
    limits = simulation.limits(setup, population)
    share_claimed = pd.DataFrame(claims, columns=["model", "claimed"]).groupby("model")["claimed"].mean()
    return Recovery(
        lead=population.generating(setup).name,
        added=[model.name for model in setup.plan.added if model.task == task.name],
        winner_of=simulation.winner_of,
        estimates=estimates,
        summary=_summary(estimates, trade_offs, limits.tied).join(share_claimed, on="model"),
        trade_offs=trade_offs,
        confusion=_confusion(pd.DataFrame(winners, columns=["model", "winner"])),
        limits=limits,
    )


def _one_study(
    task: TaskDefinition, setup: SimulationSetup, population: Population, size: int, seed: int
) -> tuple[Recovered, bool]:
    """Simulate and fit one study, and say whether `fit` would claim that the primary outcome's mean is not its null."""
    simulation = task.simulation()
    scenario = Scenario(Question())
    people = make_people(setup, scenario, [f"{number:04}" for number in range(size)], seed)
    trials = trials_of(task, setup, population, scenario, people, [simulation.length(setup).session])
    cohort = cohorts_of(task, trials)[0]
    measure = task.analysis().measure(cohort, setup.plan)
    (finding,) = decide_claim(table_of_estimates([cohort], [measure]), measure, scenario.question)
    fitted = people_at_visit(task, setup, scenario, people[people["participant"].isin(cohort.people)], 1)
    return simulation.recover(setup, population, fitted, cohort), finding.claimed


def _confusion(wins: pd.DataFrame) -> pd.DataFrame:
    """The confusion matrix in long form: how often each model won, for each model that made the data."""
    models = wins["model"].unique()
    shares = pd.crosstab(wins["model"], wins["winner"], normalize="index")
    shares = shares.reindex(index=models, columns=models).fillna(0)
    return shares.melt(ignore_index=False, var_name="winner", value_name="share").reset_index(names="model")


def _trade_offs(estimates: pd.DataFrame) -> pd.DataFrame:
    """The correlation between two parameters' errors."""
    rows = []
    for model, own in estimates.assign(error=estimates["estimate"] - estimates["true"]).groupby("model", sort=False):
        errors = own.pivot(index=["study", "person"], columns="parameter", values="error")
        rows += [(model, a, b, errors[a].corr(errors[b])) for a, b in combinations(own["parameter"].unique(), 2)]
    return pd.DataFrame(rows, columns=["model", "parameter", "other", "error_correlation"])


def _summary(estimates: pd.DataFrame, trade_offs: pd.DataFrame, tied_by_design: Sequence[TiedPair]) -> pd.DataFrame:
    tied = trade_offs[trade_offs["error_correlation"].abs() > INSEPARABLE][["model", "parameter", "other"]]
    twins = {}
    for model, first, second in [*tied.itertuples(index=False), *tied_by_design]:
        twins[model, first] = second
        twins[model, second] = first
    rows = []
    for (model, parameter, scale), own in estimates.groupby(["model", "parameter", "scale"], sort=False):
        error = own["estimate"] - own["true"]
        varies = min(own["true"].std(), own["estimate"].std()) > 1e-9
        rows.append(
            {
                "model": model,
                "parameter": parameter,
                "scale": scale,
                "r": own["true"].corr(own["estimate"]) if varies else np.nan,
                "bias": error.mean(),
                "rmse": np.sqrt((error**2).mean()),
                "coverage": own["true"].between(own["lower"], own["upper"]).mean(),
                "twin": twins.get((model, parameter), ""),
            }
        )
    return pd.DataFrame(rows)
