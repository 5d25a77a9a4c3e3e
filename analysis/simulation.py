"""A simulated study's trials, as a table in the columns of a real run."""

from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..stimuli import belief_design, judgement_design
from ..stimuli.assignment import Cell, places
from ..stimuli.basics import Task
from ..stimuli.errors import UserError
from .belief import participants as belief
from .formats.columns import TRIALS, names
from .formats.folder import StudyFolder
from .formats.materials import read_events
from .formats.output import csv_text
from .formats.study import Study
from .formats.tables import MOST_ROWS, read_table
from .formats.trials import MOST_PEOPLE
from .judgement import participants as judgement

Population = belief.BeliefPopulation | judgement.JudgementPopulation


def simulate(
    task: Task, participants: int, seed: int, study: Study, folder: Path, population: Population | None = None
) -> pd.DataFrame:
    """With the study's own seed, person sim001 answers just as in `run --auto --participant sim001`."""
    sessions = ("practice", "main") if task == "belief" else judgement_design.SESSIONS
    design = study.belief if task == "belief" else study.judgement
    most = min(MOST_PEOPLE, MOST_ROWS // sum(map(design.length, sessions)))
    if not 1 <= participants <= most:
        raise UserError(f"The number of participants must be from 1 to {most:,} for this design.")
    ids = [f"sim{number:03}" for number in range(1, participants + 1)]
    seeds = [study.model_copy(update={"seed": seed}).run_seed(person, task, 1) for person in ids]
    cells = list(islice(places(study.groups, seed), participants))
    frames = []
    for session in filter(design.length, sessions):
        if task == "belief":
            people = population if isinstance(population, belief.BeliefPopulation) else belief.BeliefPopulation()
            columns = _belief(study, folder, people, seeds, session)
        else:
            people = (
                population if isinstance(population, judgement.JudgementPopulation) else judgement.JudgementPopulation()
            )
            columns = _judgement(study, people, seeds, cells, session)
        person, trial = np.divmod(np.arange(participants * design.length(session)), design.length(session))
        labels = {"participant": np.array(ids)[person], "group": np.array([cell.group for cell in cells])[person]}
        values = {name: np.ravel(column) for name, column in columns.items()}
        frames.append(pd.DataFrame(labels | values | {"person": person, "session": session, "trial": trial + 1}))
    trials = (
        pd.concat(frames).sort_values("person", kind="stable", ignore_index=True).assign(visit=1, pilot=0, simulated=1)
    )
    return trials[[name for name in names(TRIALS[task]) if name in trials]]


def _belief(
    study: Study, folder: Path, population: belief.BeliefPopulation, seeds: list[int], session: str
) -> dict[str, Any]:
    events = read_events(folder, study, 1)
    played = belief.play(study.belief, events, population, seeds, session)
    return {
        "event": [
            [trial.event.text for trial in belief_design.schedule(study.belief, events, session, s)] for s in seeds
        ],
        **{"ebr": played.trials.ebr, "e1": played.trials.e1, "br": played.trials.br, "e2": played.e2},
        **{"p_good": played.p_good.round(4), "e2_rt": played.people.e2_rt.round(3)},
    }


def _judgement(
    study: Study, population: judgement.JudgementPopulation, seeds: list[int], cells: list[Cell], session: str
) -> dict[str, Any]:
    design = study.judgement
    model = population.generating(design)
    choices, rt = judgement.play(design, model, population.draw(model, seeds), study.seed, seeds, session)
    columns: dict[str, list[Any]] = defaultdict(list)
    for seed, cell, signs in zip(seeds, cells, choices.sign, strict=True):
        for trial, sign in zip(judgement_design.schedule(design, session, study.seed, seed), signs, strict=True):
            for name, value in trial.columns(design, cell.win_side, "REW" if sign > 0 else "SAFE").items():
                columns[name].append(value)
    return {**columns, "rt": rt.round(3)}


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
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(csv_text(trials).encode())
