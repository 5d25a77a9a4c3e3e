"""Parameter and model recovery: each model in turn makes the data, and the real analysis fits them."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from ...stimuli.basics import Array, Task
from ..belief.models import BY_NAME, MODELS
from ..belief.participants import BeliefPopulation
from ..fitting import Progress
from ..judgement.fitting import ChoiceLikelihood, Ridge, fit_together, ridge_of
from ..judgement.participants import JudgementPopulation
from ..simulation import Population
from .studies import Plan, in_parallel

WELL, MODERATELY, INSEPARABLE = 0.9, 0.7, 0.95


@dataclass(frozen=True)
class Recovery:
    task: Task
    lead: str  # the model of the study's primary outcome
    estimates: pd.DataFrame  # a row for each simulated person and parameter, on the fitted scale
    summary: pd.DataFrame
    trade_offs: pd.DataFrame
    confusion: pd.DataFrame
    ridge: Ridge | None


def recover(
    task: Task, plan: Plan, population: Population, people: int, studies: int, workers: int | None, progress: Progress
) -> Recovery:
    ridge = None
    if isinstance(population, BeliefPopulation):
        models = list(BY_NAME)
        jobs = [partial(_belief, plan, replace(population, model=name), people, studies) for name in models]
    else:
        models = list(plan.judgement_models)
        jobs = [
            partial(_judgement, plan, population, name, people, number) for name in models for number in range(studies)
        ]
        ridge = expected_ridge(plan, population)
    done = in_parallel(jobs, workers, progress)
    estimates = pd.concat([frame for frames, _ in done for frame in frames], ignore_index=True)
    winners = pd.DataFrame([pair for _, pairs in done for pair in pairs], columns=["model", "winner"])
    shares = (
        pd.crosstab(winners["model"], winners["winner"], normalize="index")
        .reindex(index=models, columns=models)
        .fillna(0)
    )
    trade_offs = _trade_offs(estimates)
    summary = _summary(estimates, trade_offs, ridge)
    confusion = shares.melt(ignore_index=False, var_name="winner", value_name="share").reset_index()
    return Recovery(task, population.model, estimates, summary, trade_offs, confusion, ridge)


def expected_ridge(plan: Plan, population: JudgementPopulation) -> Ridge | None:
    """From the expected Fisher information of one person at the population's mean, without any prior."""
    model, seeds = plan.judgement_models["lapse"], plan.seeds("ridge", 0, 1)
    typical = replace(population, sds=dict.fromkeys(population.sds, 0.0)).draw(model, seeds)
    return ridge_of(model, ChoiceLikelihood(model, plan.judgement_choices(model, typical, seeds)).curve(typical)[2])


_Done = tuple[list[pd.DataFrame], list[tuple[str, str]]]


def _belief(plan: Plan, population: BeliefPopulation, people: int, studies: int) -> _Done:
    """People are fitted one by one, so a model wins or loses for each person."""
    name, frames, winners = population.model, [], []
    for number in range(studies):
        updates, truth = plan.belief_updates(population, plan.seeds(name, number, people))
        fits = {model.name: updates.fit(model) for model in MODELS}
        best = np.argmax([fit.free_energy for fit in fits.values()], axis=0)
        winners += [(name, MODELS[index].name) for index in best]
        columns = truth, fits[name].mean, *fits[name].interval()
        for index, parameter in enumerate(BY_NAME[name].priors):
            frames.append(_frame(name, parameter, "", number, *(column[:, index] for column in columns)))
    return frames, winners


def _judgement(plan: Plan, population: JudgementPopulation, name: str, people: int, number: int) -> _Done:
    """People are fitted together, so a model wins or loses for the whole study."""
    model, seeds = plan.judgement_models[name], plan.seeds(name, number, people)
    truth = population.draw(model, seeds)
    choices = plan.judgement_choices(model, truth, seeds)
    fits = {other.name: fit_together(other, choices) for other in plan.judgement_models.values()}
    frames = [
        _frame(
            name,
            parameter,
            fits[name].parameter(parameter).scale,
            number,
            true,
            *fits[name].fitted_intervals[parameter],
        )
        for parameter, true in model.outcomes(truth).items()
    ]
    return frames, [(name, min(fits, key=lambda other: fits[other].ibic()))]


def _frame(model: str, parameter: str, scale: str, study: int, *columns: Array) -> pd.DataFrame:
    labels = {
        "model": model,
        "parameter": parameter,
        "scale": scale,
        "study": study + 1,
        "person": np.arange(len(columns[0])) + 1,
    }
    return pd.DataFrame(labels | dict(zip(("true", "estimate", "lower", "upper"), columns, strict=True)))


def _trade_offs(estimates: pd.DataFrame) -> pd.DataFrame:
    """The correlation between two parameters' errors."""
    rows = []
    for model, some in estimates.assign(error=estimates["estimate"] - estimates["true"]).groupby("model", sort=False):
        errors = some.pivot(index=["study", "person"], columns="parameter", values="error")[some["parameter"].unique()]
        rows += [(model, a, b, errors[a].corr(errors[b])) for a, b in combinations(errors.columns, 2)]
    return pd.DataFrame(rows, columns=["model", "parameter", "other", "error_correlation"])


def _summary(estimates: pd.DataFrame, trade_offs: pd.DataFrame, ridge: Ridge | None) -> pd.DataFrame:
    tied = [
        (row["model"], row["parameter"], row["other"])
        for row in trade_offs.to_dict("records")
        if abs(row["error_correlation"]) > INSEPARABLE
    ]
    if ridge and ridge.confounded:
        tied += [(model, "delta", "c_loss") for model in ("no_lapse", "lapse")]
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
        else:
            verdict = f"recovers {'well' if r >= WELL else 'moderately' if r >= MODERATELY else 'poorly'}"
        verdict += "; its intervals are too narrow" * bool(covered < 0.9)
        rows.append((model, parameter, scale, r, error.mean(), np.sqrt((error**2).mean()), covered, verdict))
    return pd.DataFrame(rows, columns=["model", "parameter", "scale", "r", "bias", "rmse", "coverage", "verdict"])
