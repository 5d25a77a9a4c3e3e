"""`simulate`, `recover` and `power`, for the commands and for a notebook."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from pydantic import InstanceOf

from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.study import Materials, Study
from ..formats.tables import MOST_ROWS
from ..formats.trials import MOST_PEOPLE as MOST_SIMULATED
from ..inference.validation import checked
from ..loading.tasks import task_named
from ..model import Model
from ..plan import AnalysisPlan, Outcome
from ..questionnaires.simulated import mood_columns
from ..simulation import Population, SimulationSetup
from ..store.folder import StudyFolder
from ..store.output import OutputFolder
from ..store.settings import FILE_NAME, read_study
from ..study.added_models import check_outcome, with_models
from ..task import TaskDefinition
from ..workers import Progress, silent
from . import recovery, simulation
from .assumptions import Stated, assume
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
    seed: int = 1,
    study: str | Path | None = None,
    population: InstanceOf[Population] | None = None,
    *,
    model: str | Model | None = None,
    set: Stated = (),
    contrast: str | None = None,
    effect: float | None = None,
    dropout: float = 0,
    extra_models: Sequence[Model] = (),
    models: str | Path | None = None,
) -> pd.DataFrame:
    """Simulate the trials of people who follow a model.

    Args:
        task: The task's name, as on the command line.
        participants: How many people.
        seed: Decides everything that is random. With the study's own seed, person sim001 answers just as in
            `run --auto --participant sim001`.
        study: A study folder whose design to follow. By default it is the paper's design.
        population: A `BeliefPopulation` or `JudgementPopulation`, in place of the default one.
        model: The model that answers: a name, or a model of your own. By default it is the paper's, unless the study
            plans with one of yours.
        set: Values of the population, as {"sd_A": 0.15} or ["sd_A=0.15"]. A parameter's name stands for its mean.
        contrast: The question that `effect` bears on, as in `fit`. By default it is the study's.
        effect: A true effect of this size, in the units of the primary outcome, as in `power`.
        dropout: The share of people who are lost after each visit.
        extra_models: Your own models, so that `model` or the study's plan can name one of them.
        models: A Python file that holds such models. It is run.

    Returns:
        A row for each trial, as `valencelab simulate` writes them. Columns such as mood_valence_start hold any mood.
    """
    definition = task_named(task)
    kind = definition.simulation().population_type
    if seed < 0:
        raise UserError("The seed cannot be below 0.")
    start: Population = population or kind()
    if not isinstance(start, kind):
        raise UserError(f"The population of the {task} task must be a {kind.__name__}.")
    start = replace(start, model=model or start.model)
    setup = _setup(definition, study, seed, _added(extra_models, start.model), models)
    planned = setup.plan.outcome(task).model
    if not (model or population) and planned not in definition.usual_models:
        check_outcome(definition, setup.plan)
        start = replace(start, model=planned)
    start.check(setup)
    population = assume(definition, setup, start, set).population
    lengths = setup.study.design(task).lengths
    most = min(MOST_SIMULATED, MOST_ROWS // (sum(lengths.values()) * setup.study.visits))
    if not 1 <= participants <= most:
        raise UserError(f"The number of participants must be from 1 to {most:,} for this design.")

    scenario = _scenario(definition, setup, contrast, effect, dropout)
    if effect is not None:
        check_outcome(definition, setup.plan)
        simulation.check_design(definition, setup, scenario.question)
        of_model = _with_outcome(definition, setup, population.generating(setup), None)
        design = PowerDesign(definition, of_model, population, scenario)
        if not design.measure.label:  # as in `power`, the effect is in the outcome's units, whichever model answers
            design = replace(design, setup=setup)
        scenario = design.with_effect(scenario.question.as_predicted(effect)).scenario
    ids = [f"sim{number:03}" for number in range(1, participants + 1)]
    people = simulation.make_people(setup, scenario, ids, seed)
    sessions = [name for name, length in lengths.items() if length]
    trials = simulation.trials_of(definition, setup, population, scenario, people, sessions)
    recorded = simulation.as_recorded(definition, trials, ids, scenario.covariates)
    return recorded.merge(mood_columns(setup.study, task, recorded[["participant", "visit"]].drop_duplicates(), seed))


@checked
def recover(
    task: str,
    study: str | Path,
    out: str | Path,
    *,
    people: int | None = None,
    studies: int = 20,
    seed: int = 1,
    set: Stated = (),
    pilot_fit: str | Path | None = None,
    extra_models: Sequence[Model] = (),
    models: str | Path | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Planned:
    """Find out which parameters and models a study's design can recover, and write a report.

    Args:
        task: The task's name, as on the command line.
        study: The study folder.
        out: The folder to write into.
        people: How many are in each simulated study. By default there are as many as in the paper.
        studies: How many studies are simulated for each model.
        extra_models: Your own models, to be simulated and fitted beside ours.
        models, seed, set, pilot_fit, workers, progress: As in `power`.

    Returns:
        `.report` is the path of the report, and `.tables` has each table by its file's name, without ".csv".
    """
    definition = task_named(task)
    folder = OutputFolder(Path(out), "recover")
    own = definition.simulation()
    setup = _setup(definition, study, seed, extra_models, models)
    check_outcome(definition, setup.plan)
    people = people or own.usual_people[len(own.usual_people) // 2]
    trials = trials_in(definition, setup)
    _check_size([people], [trials], studies)
    if people * studies > MOST_RECOVERED:
        raise UserError(f"--people times --studies is past the limit of {MOST_RECOVERED:,}. Lower one.")

    tried = own.recoverable(setup)
    lead = next((model for model in tried if model.name == setup.plan.outcome(task).model), tried[0])
    assumed = assume(definition, setup, own.population_type(lead), set, pilot_fit, tried)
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
    *,
    contrast: str | None = None,
    dropout: float = 0,
    people: Sequence[int] = (),
    trials: Sequence[int] = (),
    studies: int | None = None,
    seed: int = 1,
    set: Stated = (),
    pilot_fit: str | Path | None = None,
    model: str | Model | None = None,
    parameter: str | None = None,
    extra_models: Sequence[Model] = (),
    models: str | Path | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Planned:
    """Find the chance that `fit` claims an effect of some size, and write a report.

    Args:
        task: The task's name, as on the command line.
        study: The study folder.
        out: The folder to write into.
        effect: The size of the contrast, in the units of the primary outcome. The report says what it is by default.
        contrast: The question, as in `fit`. By default it is the study's.
        dropout: The share of people who are lost after each visit.
        people: The sample sizes to try, all groups together, as [20, 40]. By default they lie round the planned one.
        trials: The numbers of trials to try. By default they are half, once and twice the study's.
        studies: How many studies are simulated for each sample size and number of trials. By default there are 200.
        seed: Decides everything that is random.
        set: Values of the population, as {"sd_A": 0.15} or ["sd_A=0.15"]. A parameter's name stands for its mean.
        pilot_fit: A folder that `fit` wrote for a pilot study, from which to take the population.
        model: The model of the outcome, in place of the study's: the name of one of ours, or a model of your own.
        parameter: The outcome's parameter, in place of the study's.
        extra_models: Your own models, so that `model` or the study's plan can name one of them.
        models: A Python file that holds such models. It is run.
        workers: How many processes share the work. By default there is one for each core.
        progress: A function that is told what is being done, how many steps are finished, and how many there are.

    Returns:
        `.report` is the path of the report, and `.tables` has each table by its file's name, without ".csv".
    """
    definition = task_named(task)
    folder = OutputFolder(Path(out), "power")
    own = definition.simulation()
    setup = _setup(definition, study, seed, _added(extra_models, model), models)
    if not model:
        check_outcome(definition, setup.plan.changed(**{f"{task}_parameter": parameter} if parameter else {}))
    if contrast == "group" and not setup.study.groups:
        setup = replace(setup, study=setup.study.model_copy(update={"groups": ("a", "b")}))
    population = own.population_type(model or setup.plan.outcome(task).model)
    setup = _with_outcome(definition, setup, population.generating(setup), parameter)
    planned = setup.plan.primary.people
    if not people and 2 * FEWEST_PEOPLE <= planned <= MOST_PEOPLE // 2:
        people = [planned // 2, planned, 2 * planned]
    people = people or own.usual_people
    studies = studies or USUAL_STUDIES
    trials = _lengths(definition, setup, trials)
    _check_size(people, [count * setup.study.visits for count in trials], studies)

    assumed = assume(definition, setup, population, set, pilot_fit)
    scenario = _scenario(definition, setup, contrast, effect, dropout)
    simulation.check_design(definition, setup, scenario.question)
    design = PowerDesign(definition, setup, assumed.population, scenario)
    size = design.usual_effect if effect is None else scenario.question.as_predicted(effect)
    result = estimate_power(design, size, people, trials, studies, seed=seed, workers=workers, progress=progress)
    return write_power(
        result, assumed, folder, seed=seed, effect_was_stated=effect is not None or bool(scenario.question.smallest)
    )


def _added(extra_models: Sequence[Model], model: str | Model | None) -> list[Model]:
    """The extra models, and `model` too if it is a model and not a name."""
    if model is None or isinstance(model, str) or model in extra_models:
        return list(extra_models)
    return [*extra_models, model]


def _setup(
    task: TaskDefinition, folder: str | Path | None, seed: int, added: Sequence[Model], file: str | Path | None
) -> SimulationSetup:
    """A study's design or, without a folder, the papers'."""
    study = Study(seed=seed) if folder is None else read_study(Path(folder))
    root = Path(folder or __file__)  # beside this file there are no lists to take the place of ours
    earlier = [run for run in StudyFolder(root).latest_runs() if run.task == task.name]
    visits = range(1, study.visits + 1)
    materials = [Materials(texts={}, **task.materials(root, study, visit, earlier)) for visit in visits]
    return SimulationSetup(study, materials, with_models(AnalysisPlan.of(study), added, file))


def _with_outcome(task: TaskDefinition, setup: SimulationSetup, model: Model, parameter: str | None) -> SimulationSetup:
    parameter = parameter or setup.plan.outcome(task.name).parameter
    if parameter not in model.outcomes:
        likely = did_you_mean(parameter, model.outcomes)
        raise UserError(f"The {model.name} model has no parameter '{parameter}'. {likely}")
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
    question = setup.plan.with_options(contrast).main_question(simulation.varying_factors(task, setup), task.name)
    return Scenario(question, dropout=dropout)


def _lengths(task: TaskDefinition, setup: SimulationSetup, trials: Sequence[int]) -> Sequence[int]:
    """The numbers of trials to try: by default half, once and twice the study's, as far as its schedule allows."""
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
            f"A study needs at least {FEWEST_TRIALS} trials a person, and at most {MOST_ROWS:,} in all. "
            "Change the number of trials or of people."
        )
