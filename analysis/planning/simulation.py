"""Simulated studies, with their groups, visits, conditions and dropout, as tables in the columns of a real run."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.assignment import places
from ...stimuli.basics import Array, generator
from ...stimuli.errors import UserError
from ..formats import disk
from ..formats.columns import names
from ..formats.folder import StudyFolder
from ..formats.output import csv_text
from ..formats.tables import read_table
from ..formats.trials import completed
from ..inference.questions import BASELINE, CONTRASTS, Question
from ..population import Population
from ..task import Cohort, SimulatedPeople, SimulationSetup, TaskRecord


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


def conditions_of(setup: SimulationSetup) -> list[str]:
    of_events = {event.condition for event in setup.materials[0].events if event.session == "main"}
    return sorted({*setup.study.conditions, *of_events} - {""})


def check_design(setup: SimulationSetup, question: Question) -> None:
    levels = {"group": len(setup.study.groups), "visit": setup.study.visits, "condition": len(conditions_of(setup))}
    for factor in question.contrast.split(":"):
        if levels.get(factor, 2) < 2:
            raise UserError(
                f"The contrast '{question.contrast}' needs at least two {factor}s in this task's design.", "settings"
            )


def make_people(setup: SimulationSetup, scenario: Scenario, ids: Sequence[str], seed: int) -> pd.DataFrame:
    """A row for each person of one study. Each covariate is standard normal."""
    cells = list(islice(places(setup.study.cells, seed), len(ids)))
    people = pd.DataFrame(cells).assign(participant=ids, seed=seed)
    stays = generator(seed, "dropout").random((len(ids), setup.study.visits - 1)) >= scenario.dropout
    people["visits"] = 1 + stays.cumprod(axis=1).sum(axis=1)
    return people.assign(
        **{name: generator(seed, name).standard_normal(len(ids)).round(3) for name in scenario.covariates}
    )


def people_at_visit(
    task: TaskRecord, setup: SimulationSetup, scenario: Scenario, people: pd.DataFrame, visit: int
) -> SimulatedPeople:
    def seeds(visit: int) -> list[int]:
        return [
            setup.study.model_copy(update={"seed": int(seed)}).run_seed(name, task.name, visit)
            for name, seed in zip(people["participant"], people["seed"], strict=True)
        ]

    theirs = {"": _condition_of_visit(people, visit)}
    if not setup.study.conditions:
        theirs |= {name: np.full(len(people), name) for name in conditions_of(setup)}
    return SimulatedPeople(
        ids=list(people["participant"]),
        seeds=seeds(visit),
        first_seeds=seeds(1),
        win_sides=list(people["win_side"]),
        visit=visit,
        parameter=setup.study.primary.parameter(task.name),
        shifts={name: _shift(setup, scenario, people, visit, own) for name, own in theirs.items() if scenario.effect},
    )


def _shift(setup: SimulationSetup, scenario: Scenario, people: pd.DataFrame, visit: int, conditions: Array) -> Array:
    """Such that the contrast's estimate is the effect: the first level minus the second, or later minus first visit."""

    def halves(labels: Array, levels: Sequence[str]) -> Array:
        return 0.5 * (labels == levels[0]) - 0.5 * (labels == levels[1])

    shift = np.full(len(people), float(scenario.effect))
    for factor in scenario.question.contrast.split(":"):
        if factor == "group":
            shift *= halves(people["group"].to_numpy(), sorted(setup.study.groups))
        elif factor == "condition":
            shift *= halves(conditions, conditions_of(setup))
        elif factor == "visit":
            shift *= visit > 1
        elif factor != "mean":
            shift *= people[factor].to_numpy()
    return shift


def _condition_of_visit(people: pd.DataFrame, visit: int) -> Array:
    return np.array([order[visit - 1] if order else "" for order in people["order"]], object)


def trials_of(
    task: TaskRecord,
    setup: SimulationSetup,
    population: Population,
    scenario: Scenario,
    people: pd.DataFrame,
    sessions: Sequence[str],
) -> pd.DataFrame:
    """By visit, then session, then person."""
    frames = []
    for visit in range(1, people["visits"].max() + 1):
        present = people[people["visits"] >= visit]
        made = people_at_visit(task, setup, scenario, present, visit)
        for session in sessions:
            if len(rows := task.modelling().simulate(setup, population, made, session)):
                each = len(rows) // len(present)
                labels = {name: present[name].to_numpy().repeat(each) for name in ("group", *scenario.covariates)}
                if setup.study.conditions:
                    labels["condition"] = _condition_of_visit(present, visit).repeat(each)
                frames.append(rows.assign(**labels, visit=visit, session=session))
    return pd.concat(frames, ignore_index=True)


def cohorts_of(task: TaskRecord, trials: pd.DataFrame) -> list[Cohort]:
    """What `fit` would make of these trials."""
    cells = completed(trials, task.columns).groupby(["visit", "condition"])
    return [cohort for _, rows in cells for cohort in task.exclude_trials(rows, {}).cohorts]


def as_recorded(task: TaskRecord, trials: pd.DataFrame, ids: Sequence[str], covariates: Sequence[str]) -> pd.DataFrame:
    trials = trials.assign(pilot=0, simulated=1, order=pd.Index(ids).get_indexer(pd.Index(trials["participant"])))
    columns = [name for name in names(task.columns) if name in trials]
    if "condition" in trials and (trials["condition"] == "").all():
        columns.remove("condition")
    return trials.sort_values("order", kind="stable", ignore_index=True)[[*columns[:2], *covariates, *columns[2:]]]


def save(trials: pd.DataFrame, path: Path) -> None:
    """Only an earlier simulation is ever replaced, and none is put among a study's raw data."""
    if path.suffix.lower() != ".csv":
        raise UserError(f"--out must name a .csv file, not {path}.")
    if StudyFolder.holding(path):
        raise UserError(f"{path} is among the study's raw data, where it would enter every fit. Choose another folder.")
    if path.exists():
        table = read_table(path, ("simulated", "pilot"))
        if "simulated" not in table or not table.switches("simulated").all() or table.switches("pilot").any():
            raise UserError(f"{path} exists and is no simulation. Choose another name.")
    disk.replace_file(path, csv_text(trials).encode())
