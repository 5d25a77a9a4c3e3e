"""`simulate`, `recover` and `power`, for the commands and for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.study import Materials, Study
from ..formats.output import OutputFolder
from ..formats.settings import FILE_NAME, read_study
from ..formats.tables import MOST_ROWS
from ..formats.trials import MOST_PEOPLE as MOST_SIMULATED
from ..inference.validation import checked
from ..rendering.document import Part
from ..study.contrasts import question
from ..study.fitting import Progress, models_of, silent
from ..study.tasks import task_named
from ..task import SimulationSetup, Tables, TaskRecord
from . import recovery, reports, simulation
from .assumptions import assume
from .power import PowerDesign, estimate_power, trials_in
from .simulation import Scenario

FEWEST_PEOPLE, MOST_PEOPLE = 8, 1000
MOST_STUDIES, MOST_RECOVERED = 10_000, 20_000
USUAL_STUDIES = 200


@dataclass(frozen=True)
class Planned:
    report: Path
    tables: Tables
    part: Part


@checked
def simulate(
    task: str,
    participants: int,
    seed: int,
    study: str | Path | None = None,
    population: Any = None,
    *,
    model: Any = None,
    stated: Mapping[str, float] | None = None,
    contrast: str | None = None,
    effect: float | None = None,
    dropout: float = 0,
    extra_models: Sequence[Any] = (),
) -> pd.DataFrame:
    """Simulated people on a study's design, or on the papers'.

    With the study's own seed, person sim001 answers just as in `run --auto --participant sim001`.
    """
    record = task_named(task)
    if seed < 0:
        raise UserError("The seed cannot be below 0.")
    population = population or record.modelling().population_type()
    if not isinstance(population, kind := record.modelling().population_type):
        raise UserError(f"The population of the {task} task must be a {kind.__name__}.")
    population = replace(population, model=model or population.model)
    setup = _plan(record, study, seed, _with(extra_models, population.model))
    population.check(setup)
    population = assume(record, setup, population, stated).population
    lengths = setup.study.design(task).lengths
    most = min(MOST_SIMULATED, MOST_ROWS // (sum(lengths.values()) * setup.study.visits))
    if not 1 <= participants <= most:
        raise UserError(f"The number of participants must be from 1 to {most:,} for this design.")
    scenario = _scenario(setup, contrast, effect, dropout)
    if effect is not None:
        inquiry = PowerDesign(
            record, _with_outcome(record, setup, population.generating(setup), None), population, scenario
        )
        scenario = inquiry.with_effect(effect).scenario
    ids = [f"sim{number:03}" for number in range(1, participants + 1)]
    people = simulation.make_people(setup, scenario, ids, seed)
    trials = simulation.trials_of(
        record, setup, population, scenario, people, [name for name in lengths if lengths[name]]
    )
    return simulation.as_recorded(record, trials, ids, scenario.covariates)


@checked
def recover(
    task: str,
    study: str | Path,
    out: str | Path,
    people: int | None = None,
    studies: int = 20,
    seed: int = 1,
    stated: Mapping[str, float] | None = None,
    pilot_fit: Path | None = None,
    workers: int | None = None,
    progress: Progress = silent,
    *,
    extra_models: Sequence[Any] = (),
) -> Planned:
    """Parameter recovery, trade-offs and model confusion on a study's design."""
    record, folder = task_named(task), OutputFolder(Path(out))
    modelling, setup = record.modelling(), _plan(record, study, seed, extra_models)
    people = people or modelling.usual_people[2]
    _check_size([people], [trials_in(record, setup)], studies)
    if people * studies > MOST_RECOVERED:
        raise UserError(f"--people times --studies is past the limit of {MOST_RECOVERED:,}. Lower one.")
    models = modelling.recoverable(setup)
    lead = next((model for model in models if model.name == setup.study.primary.model(task)), models[0])
    assumed = assume(record, setup, modelling.population_type(lead), stated, pilot_fit, models)
    found = recovery.recover(
        record, setup, assumed.population, people, studies, seed=seed, workers=workers, progress=progress
    )
    design = (
        f"{studies} studies of {people} people with {trials_in(record, setup)} trials were simulated for each model "
        f"(seed {seed})."
    )
    part = reports.recovery_part(found, assumed.table, design)
    part.cautions += assumed.cautions
    tables = {"recovery": found.summary, "trade_offs": found.trade_offs, "confusion": found.confusion}
    tables |= {"recovery_estimates": found.estimates, "assumptions": assumed.table}
    reports.save(folder, "recover", f"Recovery of the {task} models", part, tables)
    return Planned(folder.root / "report.html", tables, part)


@checked
def power(
    task: str,
    study: str | Path,
    out: str | Path,
    effect: float | None = None,
    groups: bool | None = None,
    people: Sequence[int] = (),
    trials: Sequence[int] = (),
    studies: int | None = None,
    seed: int = 1,
    stated: Mapping[str, float] | None = None,
    pilot_fit: Path | None = None,
    workers: int | None = None,
    progress: Progress = silent,
    *,
    contrast: str | None = None,
    dropout: float = 0,
    model: Any = None,
    parameter: str | None = None,
    extra_models: Sequence[Any] = (),
) -> Planned:
    """The chance that `fit` claims an effect of this size. `model` and `parameter` stand in for the study's own."""
    record, folder = task_named(task), OutputFolder(Path(out))
    modelling, setup = record.modelling(), _plan(record, study, seed, _with(extra_models, model))
    if groups is not None:
        contrast = "group" if groups else "mean"
    if contrast == "group" and not setup.study.groups:
        setup = replace(setup, study=setup.study.model_copy(update={"groups": ("a", "b")}))
    start = modelling.population_type(model or setup.study.primary.model(task))
    setup = _with_outcome(record, setup, start.generating(setup), parameter)
    people, studies, trials = (
        people or modelling.usual_people,
        studies or USUAL_STUDIES,
        _lengths(record, setup, trials),
    )
    _check_size(people, [count * setup.study.visits for count in trials], studies)
    assumed = assume(record, setup, start, stated, pilot_fit)
    inquiry = PowerDesign(record, setup, assumed.population, _scenario(setup, contrast, effect, dropout, must_fit=True))
    size = inquiry.usual_effect if effect is None else effect
    found = estimate_power(inquiry, size, people, trials, studies, seed=seed, workers=workers, progress=progress)
    design = f"{studies:,} studies were simulated for each point, through the study's own schedule (seed {seed})."
    part = reports.power_part(found, assumed.table, design, default_effect=effect is None)
    part.cautions += assumed.cautions
    tables = {
        "power": found.table,
        "noise": found.noise,
        "sample_size": found.sample_sizes,
        "assumptions": assumed.table,
    }
    reports.save(folder, "power", f"Power for the {task} task", part, tables)
    return Planned(folder.root / "report.html", tables, part)


def _with(added: Sequence[Any], model: Any) -> list[Any]:
    """A model that is given in place of a name counts as added."""
    return [*added] if model is None or isinstance(model, str) or model in added else [*added, model]


def _plan(task: TaskRecord, folder: str | Path | None, seed: int, added: Sequence[Any]) -> SimulationSetup:
    study = Study(seed=seed) if folder is None else read_study(Path(folder))
    root, visits = Path(folder) if folder else Path(__file__), range(1, study.visits + 1)
    materials = [Materials(texts={}, **task.materials(root, study, visit, [])) for visit in visits]
    return SimulationSetup(study, materials, models_of(task, added))


def _with_outcome(task: TaskRecord, setup: SimulationSetup, model: Any, parameter: str | None) -> SimulationSetup:
    known, parameter = task.modelling().outcomes_of(model), parameter or setup.study.primary.parameter(task.name)
    if parameter not in known:
        raise UserError(f"The {model.name} model has no parameter '{parameter}'. {did_you_mean(parameter, known)}")
    chosen = {f"{task.name}_model": model.name, f"{task.name}_parameter": parameter}
    return replace(
        setup, study=setup.study.model_copy(update={"primary": setup.study.primary.model_copy(update=chosen)})
    )


def _scenario(
    setup: SimulationSetup, contrast: str | None, effect: float | None, dropout: float, must_fit: bool = False
) -> Scenario:
    """Unless one is stated, the contrast is between the groups, or else the conditions, or else of the mean."""
    study = setup.study
    if effect is not None and not abs(effect) <= 100:
        raise UserError("--effect must be from -100 to 100, in the units of the primary outcome.")
    if not 0 <= dropout < 1 or (dropout and study.visits == 1):
        raise UserError(
            "--dropout is the share lost after each visit: from 0 to below 1, in a study with several visits."
        )
    usual = "condition" if len(simulation.conditions_of(setup)) > 1 else "mean"
    contrast = contrast or study.primary.contrast or ("group" if len(study.groups) > 1 else usual)
    asked = question(contrast, study.primary.adjust, randomised=study.assignment == "random")
    if must_fit or effect is not None:
        simulation.check_design(setup, asked)
    return Scenario(asked, dropout=dropout)


def _lengths(task: TaskRecord, setup: SimulationSetup, trials: Sequence[int]) -> Sequence[int]:
    """By default half, once and twice the study's own number, as far as its schedule allows."""
    own, (_, _, step, most) = trials_in(task, setup), task.modelling().length(setup)
    if own < 4:
        raise UserError(f"{FILE_NAME}: the primary outcome's session has too few trials to plan with.", "settings")
    if any(count % step or not 4 <= count <= most for count in trials):
        raise UserError(f"--trials must be from 4 to {most}, and multiples of {step}.")
    return trials or [count for count in (own // (2 * step) * step, own, 2 * own) if 4 <= count <= most]


def _check_size(people: Sequence[int], trials: Sequence[int], studies: int) -> None:
    if not FEWEST_PEOPLE <= min(people) <= max(people) <= MOST_PEOPLE:
        raise UserError(f"--people must be from {FEWEST_PEOPLE} to {MOST_PEOPLE:,}.")
    if not 1 <= studies <= MOST_STUDIES:
        raise UserError(f"--studies must be from 1 to {MOST_STUDIES:,}.")
    if min(trials) < 4 or max(people) * max(trials) > MOST_ROWS:
        raise UserError(f"A study needs at least 4 trials a person, and at most {MOST_ROWS:,} in all. Change one.")
