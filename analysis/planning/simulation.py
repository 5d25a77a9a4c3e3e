"""Simulated studies, with their groups, visits, conditions and dropout, as tables in the columns of a real run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.assignment import places
from ...stimuli.basics import Array, generator
from ...stimuli.errors import UserError
from ...stimuli.study import run_seed
from ..formats.columns import names
from ..formats.trials import completed
from ..formats.writing import csv_text
from ..history import TrialHistory
from ..inference.questions import BASELINE, CONTRASTS, Question
from ..simulation import Answers, Population, SimulatedPeople, SimulationSetup
from ..store.output import save_file
from ..task import Cohort, TaskDefinition

# Columns of a table of simulated people. No covariate's name begins with a space, so none can clash.
SEED = " seed"
_CELL = " cell"
_VISITS = " visits"


@dataclass(frozen=True)
class Scenario:
    """What is true of the simulated people, beyond their population."""

    question: Question
    effect: float = 0  # on that contrast, in the primary parameter
    dropout: float = 0  # the chance of not coming back, after each visit

    @property
    def covariates(self) -> list[str]:
        named = [self.question.contrast, *self.question.adjust]
        return list(dict.fromkeys(name for name in named if name not in (*CONTRASTS, BASELINE)))


def conditions_of(task: TaskDefinition, setup: SimulationSetup) -> list[str]:
    """The design's conditions, whether they vary between visits or within the task's runs."""
    return sorted({*setup.study.conditions, *task.conditions(setup.study, setup.materials[0])})


def varying_factors(task: TaskDefinition, setup: SimulationSetup) -> list[str]:
    """Whichever of group, visit and condition have several levels in this design."""
    study = setup.study
    levels = {"group": len(study.groups), "visit": study.visits, "condition": len(conditions_of(task, setup))}
    return [factor for factor, count in levels.items() if count > 1]


def check_design(task: TaskDefinition, setup: SimulationSetup, question: Question) -> None:
    """Refuse a contrast of a factor that the design does not vary."""
    for factor in question.contrast.split(":"):
        if factor in ("group", "visit", "condition") and factor not in varying_factors(task, setup):
            raise UserError(
                f"The contrast '{question.contrast}' needs at least two {factor}s in this task's design.", "settings"
            )


def make_people(setup: SimulationSetup, scenario: Scenario, ids: Sequence[str], seed: int) -> pd.DataFrame:
    """A row for each person of one study, dealt into its cells. Each covariate is standard normal."""
    cells = [cell for _, cell in islice(places(setup.study.cells, seed), len(ids))]
    returns = generator(seed, "dropout").random((len(ids), setup.study.visits - 1)) >= scenario.dropout
    columns = {
        "participant": ids,
        "group": [cell.group for cell in cells],
        _CELL: cells,
        SEED: seed,
        _VISITS: 1 + returns.cumprod(axis=1).sum(axis=1),
    }
    covariates = {name: generator(seed, name).standard_normal(len(ids)).round(3) for name in scenario.covariates}
    return pd.DataFrame(columns | covariates)


def people_at_visit(
    task: TaskDefinition, setup: SimulationSetup, scenario: Scenario, people: pd.DataFrame, visit: int
) -> SimulatedPeople:
    """These rows of `make_people`, with the seeds of their runs and the scenario's effect on them."""

    def seeds(visit: int) -> list[int]:
        theirs = zip(people["participant"], people[SEED], strict=True)
        return [run_seed(int(seed), name, task.name, visit) for name, seed in theirs]

    shifts = {}
    if scenario.effect:
        conditions = {"": _condition_of_visit(people, visit)}
        if not setup.study.conditions:
            conditions |= {name: np.full(len(people), name) for name in conditions_of(task, setup)}
        shifts = {name: _shift(task, setup, scenario, people, visit, own) for name, own in conditions.items()}
    return SimulatedPeople(
        ids=list(people["participant"]),
        seeds=seeds(visit),
        first_seeds=seeds(1),
        cells=list(people[_CELL]),
        visit=visit,
        parameter=setup.plan.outcome(task.name).parameter,
        shifts=shifts,
    )


def _shift(
    task: TaskDefinition,
    setup: SimulationSetup,
    scenario: Scenario,
    people: pd.DataFrame,
    visit: int,
    conditions: Array,
) -> Array:
    """Each person's shift that gives the contrast its effect: first level minus second, or later minus first visit."""

    def halves(labels: Array, levels: Sequence[str]) -> Array:
        return 0.5 * (labels == levels[0]) - 0.5 * (labels == levels[1])

    shift = np.full(len(people), float(scenario.effect))
    for factor in scenario.question.contrast.split(":"):
        if factor == "group":
            shift *= halves(people["group"].to_numpy(), sorted(setup.study.groups))
        elif factor == "condition":
            shift *= halves(conditions, conditions_of(task, setup))
        elif factor == "visit":
            shift *= visit > 1
        elif factor != "mean":
            shift *= people[factor].to_numpy()
    return shift


def _condition_of_visit(people: pd.DataFrame, visit: int) -> Array:
    return np.array([cell.condition(visit) for cell in people[_CELL]], object)


def trials_of(
    task: TaskDefinition,
    setup: SimulationSetup,
    population: Population,
    scenario: Scenario,
    people: pd.DataFrame,
    sessions: Sequence[str],
) -> pd.DataFrame:
    """These people's answers in these sessions: by visit, then session, then person."""
    frames = []
    for visit in range(1, people[_VISITS].max() + 1):
        present = people[people[_VISITS] >= visit]
        labels = {name: present[name].to_numpy() for name in ("group", *scenario.covariates)}
        if setup.study.conditions:
            labels["condition"] = _condition_of_visit(present, visit)
        answering = people_at_visit(task, setup, scenario, present, visit)
        answers = {name: task.simulation().answers(setup, population, answering, name) for name in sessions}
        frames.append(_consistent_answers(task, partial(_of_visit, answers, labels, visit)))
    return pd.concat(frames, ignore_index=True)


def _of_visit(
    answers: Mapping[str, Answers], labels: Mapping[str, Array], visit: int, history: TrialHistory | None
) -> pd.DataFrame:
    """The rows of all these sessions. `labels` has columns with a value for each person."""
    frames = []
    for session, answer in answers.items():
        if len(rows := answer(history, sum(map(len, frames)))):
            repeated = {name: values.repeat(len(rows) // len(values)) for name, values in labels.items()}
            frames.append(rows.assign(**repeated, visit=visit, session=session))
    return pd.concat(frames, ignore_index=True)


def _consistent_answers(task: TaskDefinition, answer: Callable[[TrialHistory | None], pd.DataFrame]) -> pd.DataFrame:
    """Simulate answers until they agree with the history that the model read.

    A model predicts all trials at once. So one that reads earlier answers is asked again, with the same luck and with
    its last answers as the history, until they stay the same. Each round settles at least one more trial.
    """
    unanswered = task.simulation().answer_columns
    trials = pd.DataFrame()

    def last_answers() -> pd.DataFrame:
        return task.trials_for_history(completed(answer(None) if trials.empty else trials, task.columns))

    rounds = most_rounds = 0
    history = TrialHistory(last_answers, unanswered)
    while trials.empty or rounds <= most_rounds:
        answered = answer(history)
        if not set(history.columns_read) & set(unanswered) or answered.equals(trials):
            return answered
        trials = answered
        history = history.with_answers(last_answers)
        most_rounds = most_rounds or trials["participant"].value_counts().max()
        rounds += 1
    raise UserError("A model's answers depend on later ones, or on its own random numbers, so it cannot be simulated.")


def cohorts_of(task: TaskDefinition, trials: pd.DataFrame) -> list[Cohort]:
    """Sort these trials into cohorts, as `fit` would."""
    cohorts = []
    for _, of_visit in completed(trials, task.columns).groupby("visit"):
        history = task.history(of_visit)
        cohorts += [
            one for _, rows in of_visit.groupby("condition") for one in task.exclude_trials(rows, history).cohorts
        ]
    return cohorts


def simulated_cohorts(
    task: TaskDefinition,
    setup: SimulationSetup,
    population: Population,
    scenario: Scenario,
    people: pd.DataFrame,
    session: str,
) -> list[Cohort]:
    """The cohorts of these people's trials, by the task's short cut if it has one."""
    cohorts = []
    for visit in range(1, people[_VISITS].max() + 1):
        present = people[people[_VISITS] >= visit]
        for _, alike in present.groupby(_condition_of_visit(present, visit)):
            answering = people_at_visit(task, setup, scenario, alike, visit)
            cohort = task.simulation().cohort(setup, population, answering, session)
            if cohort is None:
                return cohorts_of(task, trials_of(task, setup, population, scenario, people, [session]))
            cohorts.append(cohort)
    return cohorts


def as_recorded(
    task: TaskDefinition, trials: pd.DataFrame, ids: Sequence[str], covariates: Sequence[str]
) -> pd.DataFrame:
    """Arrange the trials by person, in the columns of a run's file. Any covariates follow the ID and the group."""
    trials = trials.assign(pilot=0, simulated=1)
    columns = [name for name in names(task.columns) if name in trials]
    if "condition" in trials and (trials["condition"] == "").all():
        columns.remove("condition")
    order = np.argsort(pd.Index(ids).get_indexer(pd.Index(trials["participant"])), kind="stable")
    return trials.iloc[order].reset_index(drop=True)[[*columns[:2], *covariates, *columns[2:]]]


def save(trials: pd.DataFrame, path: Path) -> None:
    """Write a simulation. Only an earlier, unchanged one is ever replaced."""
    if path.suffix.lower() != ".csv":
        raise UserError(f"--out must name a .csv file, not {path}.")
    save_file(path, csv_text(trials).encode())
