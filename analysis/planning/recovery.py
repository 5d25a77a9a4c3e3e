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
from ..population import Population
from ..study.contrasts import stacked
from ..study.fitting import Progress
from ..task import DesignLimits, Recovered, SimulationSetup, TaskRecord
from .simulation import Scenario, cohorts_of, make_people, people_at_visit, trials_of
from .workers import in_parallel

WELL, MODERATELY, INSEPARABLE = 0.9, 0.7, 0.95


@dataclass(frozen=True, kw_only=True)
class Recovery:
    lead: str  # the model of the study's primary outcome
    added: list[str]
    winner_of: str
    estimates: pd.DataFrame  # a row for each simulated person and parameter, on the fitted scale
    summary: pd.DataFrame
    trade_offs: pd.DataFrame
    confusion: pd.DataFrame
    limits: DesignLimits


def recover(
    task: TaskRecord,
    setup: SimulationSetup,
    population: Population,
    people: int,
    studies: int,
    *,
    seed: int,
    workers: int | None,
    progress: Progress,
) -> Recovery:
    modelling = task.modelling()
    setup = replace(setup, study=setup.study.model_copy(update={"visits": 1, "conditions": ()}))
    cases = [(model, number) for model in modelling.recoverable(setup) for number in range(studies)]
    jobs = [
        partial(
            _one_study, task, setup, replace(population, model=model), people, derive_seed(seed, model.name, number)
        )
        for model, number in cases
    ]
    frames, winners, claims = [], [], []
    for (model, number), (found, claimed) in zip(cases, in_parallel(jobs, workers, progress), strict=True):
        frames += [
            frame.assign(model=model.name, study=number + 1, person=frame.index + 1) for frame in found.estimates
        ]
        winners += [(model.name, winner) for winner in found.winners]
        claims.append((model.name, claimed))
    columns = ["model", "parameter", "scale", "study", "person", "true", "estimate", "lower", "upper"]
    estimates, won = pd.concat(frames, ignore_index=True)[columns], pd.DataFrame(winners, columns=["model", "winner"])
    compared = won["model"].unique()
    shares = (
        pd.crosstab(won["model"], won["winner"], normalize="index").reindex(index=compared, columns=compared).fillna(0)
    )
    trade_offs, limits = _trade_offs(estimates), modelling.limits(setup, population)
    claimed = pd.DataFrame(claims, columns=["model", "claimed"]).groupby("model")["claimed"].mean()
    return Recovery(
        lead=population.generating(setup).name,
        added=[model.name for model in setup.added],
        winner_of=modelling.winner_of,
        estimates=estimates,
        summary=_summary(estimates, trade_offs, limits.tied).join(claimed, on="model"),
        trade_offs=trade_offs,
        confusion=shares.melt(ignore_index=False, var_name="winner", value_name="share").reset_index(names="model"),
        limits=limits,
    )


def _one_study(
    task: TaskRecord, setup: SimulationSetup, population: Population, people: int, seed: int
) -> tuple[Recovered, bool]:
    """Also whether `fit` would claim that the primary outcome's mean differs from its null."""
    modelling, scenario = task.modelling(), Scenario(Question())
    who = make_people(setup, scenario, [f"{number:04}" for number in range(people)], seed)
    cohort = cohorts_of(task, trials_of(task, setup, population, scenario, who, [modelling.length(setup)[1]]))[0]
    measure = modelling.measure(cohort, setup.study.primary, setup.added)
    fitted = people_at_visit(task, setup, scenario, who[who["participant"].isin(cohort.people)], 1)
    return modelling.recover(setup, population, fitted, cohort), decide_claim(
        stacked([cohort], [measure]), measure, Question()
    )[0].claimed


def _trade_offs(estimates: pd.DataFrame) -> pd.DataFrame:
    """The correlation between two parameters' errors."""
    rows = []
    for model, some in estimates.assign(error=estimates["estimate"] - estimates["true"]).groupby("model", sort=False):
        errors = some.pivot(index=["study", "person"], columns="parameter", values="error")[some["parameter"].unique()]
        rows += [(model, a, b, errors[a].corr(errors[b])) for a, b in combinations(errors.columns, 2)]
    return pd.DataFrame(rows, columns=["model", "parameter", "other", "error_correlation"])


def _summary(
    estimates: pd.DataFrame, trade_offs: pd.DataFrame, tied_by_design: Sequence[tuple[str, str, str]]
) -> pd.DataFrame:
    tied = [
        (row["model"], row["parameter"], row["other"])
        for row in trade_offs.to_dict("records")
        if abs(row["error_correlation"]) > INSEPARABLE
    ]
    tied += tied_by_design
    twins = {(model, a): b for model, *pair in tied for a, b in (pair, pair[::-1])}
    rows = []
    for (model, parameter, scale), some in estimates.groupby(["model", "parameter", "scale"], sort=False):
        error, varies = some["estimate"] - some["true"], min(some["true"].std(), some["estimate"].std()) > 1e-9
        r = some["true"].corr(some["estimate"]) if varies else np.nan
        covered = some["true"].between(some["lower"], some["upper"]).mean()
        if (model, parameter) in twins:
            verdict = f"cannot be told apart from {twins[model, parameter]}"
        elif not varies:
            verdict = "does not vary in this population"
        elif r >= MODERATELY:
            verdict = "recovers well" if r >= WELL else "recovers moderately"
        else:
            verdict = "recovers poorly"
        if covered < 0.9:
            verdict += "; its intervals miss the truth too often"
        rows.append((model, parameter, scale, r, error.mean(), np.sqrt((error**2).mean()), covered, verdict))
    return pd.DataFrame(rows, columns=["model", "parameter", "scale", "r", "bias", "rmse", "coverage", "verdict"])
