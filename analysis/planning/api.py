"""`simulate`, `recover` and `power`, for the commands and for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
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
from ..plan import AnalysisPlan, Model, Outcome
from ..simulation import SimulationSetup
from ..study.fitting import Progress, check_added_models, silent
from ..study.tasks import task_named
from ..task import TaskDefinition
from . import recovery, simulation
from .assumptions import assume
from .power import PowerDesign, estimate_power, trials_in
from .reports import Planned, write_power, write_recovery
from .simulation import Scenario

FEWEST_PEOPLE = 8
MOST_PEOPLE = 1000
FEWEST_TRIALS = 4
MOST_STUDIES = 10_000
MOST_RECOVERED = 20_000
USUAL_STUDIES = 200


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
    definition = task_named(task)
    kind = definition.simulation().population_type
    if seed < 0:
        raise UserError("The seed cannot be below 0.")
    population = population or kind()
    if not isinstance(population, kind):
        raise UserError(f"The population of the {task} task must be a {kind.__name__}.")
    population = replace(population, model=model or population.model)
    setup = _setup(definition, study, seed, _added(extra_models, population.model))
    population.check(setup)
    population = assume(definition, setup, population, stated or {}).population
    lengths = setup.study.design(task).lengths
    most = min(MOST_SIMULATED, MOST_ROWS // (sum(lengths.values()) * setup.study.visits))
    if not 1 <= participants <= most:
        raise UserError(f"The number of participants must be from 1 to {most:,} for this design.")

    scenario = _scenario(definition, setup, contrast, effect, dropout)
    if effect is not None:
        simulation.check_design(definition, setup, scenario.question)
        of_model = _with_outcome(definition, setup, population.generating(setup), None)
        scenario = PowerDesign(definition, of_model, population, scenario).with_effect(effect).scenario
    ids = [f"sim{number:03}" for number in range(1, participants + 1)]
    people = simulation.make_people(setup, scenario, ids, seed)
    sessions = [name for name, length in lengths.items() if length]
    trials = simulation.trials_of(definition, setup, population, scenario, people, sessions)
    return simulation.as_recorded(definition, trials, ids, scenario.covariates)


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
    definition = task_named(task)
    folder = OutputFolder(Path(out))
    own = definition.simulation()
    setup = _setup(definition, study, seed, extra_models)
    people = people or own.usual_people[len(own.usual_people) // 2]
    trials = trials_in(definition, setup)
    _check_size([people], [trials], studies)
    if people * studies > MOST_RECOVERED:
        raise UserError(f"--people times --studies is past the limit of {MOST_RECOVERED:,}. Lower one.")

    models = own.recoverable(setup)
    lead = next((model for model in models if model.name == setup.plan.outcome(task).model), models[0])
    assumed = assume(definition, setup, own.population_type(lead), stated or {}, pilot_fit, models)
    result = recovery.recover(
        definition, setup, assumed.population, people, studies, seed=seed, workers=workers, progress=progress
    )
    return write_recovery(result, assumed, folder, task=task, studies=studies, people=people, trials=trials, seed=seed)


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
    definition = task_named(task)
    folder = OutputFolder(Path(out))
    own = definition.simulation()
    setup = _setup(definition, study, seed, _added(extra_models, model))
    if groups is not None:
        contrast = "group" if groups else "mean"
    if contrast == "group" and not setup.study.groups:
        setup = replace(setup, study=setup.study.model_copy(update={"groups": ("a", "b")}))
    population = own.population_type(model or setup.plan.outcome(task).model)
    setup = _with_outcome(definition, setup, population.generating(setup), parameter)
    people = people or own.usual_people
    studies = studies or USUAL_STUDIES
    trials = _lengths(definition, setup, trials)
    _check_size(people, [count * setup.study.visits for count in trials], studies)

    assumed = assume(definition, setup, population, stated or {}, pilot_fit)
    scenario = _scenario(definition, setup, contrast, effect, dropout)
    simulation.check_design(definition, setup, scenario.question)
    design = PowerDesign(definition, setup, assumed.population, scenario)
    size = design.usual_effect if effect is None else effect
    result = estimate_power(design, size, people, trials, studies, seed=seed, workers=workers, progress=progress)
    return write_power(result, assumed, folder, seed=seed, effect_was_stated=effect is not None)


def _added(extra_models: Sequence[Model], model: str | Model | None) -> list[Model]:
    """A model that is given in place of a name counts as added."""
    if model is None or isinstance(model, str) or model in extra_models:
        return list(extra_models)
    return [*extra_models, model]


def _setup(task: TaskDefinition, folder: str | Path | None, seed: int, added: Sequence[Model]) -> SimulationSetup:
    """A study's design or, without a folder, the papers'."""
    check_added_models(added)
    study = Study(seed=seed) if folder is None else read_study(Path(folder))
    root = Path(folder or __file__)  # beside this file there are no lists to take the place of ours
    materials = [Materials(texts={}, **task.materials(root, study, visit + 1, [])) for visit in range(study.visits)]
    return SimulationSetup(study, materials, AnalysisPlan.of(study, added))


def _with_outcome(task: TaskDefinition, setup: SimulationSetup, model: Model, parameter: str | None) -> SimulationSetup:
    parameter = parameter or setup.plan.outcome(task.name).parameter
    known = task.simulation().outcomes_of(model)
    if parameter not in known:
        raise UserError(f"The {model.name} model has no parameter '{parameter}'. {did_you_mean(parameter, known)}")
    return replace(setup, plan=setup.plan.with_outcome(task.name, Outcome(model.name, parameter)))


def _scenario(
    task: TaskDefinition, setup: SimulationSetup, contrast: str | None, effect: float | None, dropout: float
) -> Scenario:
    if effect is not None and not abs(effect) <= 100:
        raise UserError("--effect must be from -100 to 100, in the units of the primary outcome.")
    if not 0 <= dropout < 1 or (dropout and setup.study.visits == 1):
        raise UserError(
            "--dropout is the share lost after each visit: from 0 to below 1, in a study with several visits."
        )
    question = setup.plan.with_options(contrast).main_question(simulation.varying_factors(task, setup))
    return Scenario(question, dropout=dropout)


def _lengths(task: TaskDefinition, setup: SimulationSetup, trials: Sequence[int]) -> Sequence[int]:
    """By default half, once and twice the study's own number, as far as its schedule allows."""
    own = trials_in(task, setup)
    length = task.simulation().length(setup)
    if own < FEWEST_TRIALS:
        raise UserError(f"{FILE_NAME}: the primary outcome's session has too few trials to plan with.", "settings")
    if any(count % length.step or not FEWEST_TRIALS <= count <= length.most for count in trials):
        raise UserError(f"--trials must be from {FEWEST_TRIALS} to {length.most}, and multiples of {length.step}.")
    half = own // (2 * length.step) * length.step
    return trials or [count for count in (half, own, 2 * own) if FEWEST_TRIALS <= count <= length.most]


def _check_size(people: Sequence[int], trials: Sequence[int], studies: int) -> None:
    if not FEWEST_PEOPLE <= min(people) <= max(people) <= MOST_PEOPLE:
        raise UserError(f"--people must be from {FEWEST_PEOPLE} to {MOST_PEOPLE:,}.")
    if not 1 <= studies <= MOST_STUDIES:
        raise UserError(f"--studies must be from 1 to {MOST_STUDIES:,}.")
    if min(trials) < FEWEST_TRIALS or max(people) * max(trials) > MOST_ROWS:
        raise UserError(
            f"A study needs at least {FEWEST_TRIALS} trials a person, and at most {MOST_ROWS:,} in all. Change one."
        )
