"""`recover` and `power`, for the commands and for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...stimuli.basics import Task
from ...stimuli.errors import UserError
from ..fitting import Progress, Tables, silent
from ..formats.materials import read_events
from ..formats.output import OutputFolder
from ..formats.study import FILE_NAME, read_study
from ..judgement.fitting import FEWEST_FOR_HIERARCHY
from ..report.document import Part
from . import recovery, reports
from .population import assume
from .power import Question, estimate_power
from .studies import Plan

MOST_PEOPLE, MOST_STUDIES, MOST_TRIALS_A_STUDY, MOST_RECOVERED = 1000, 10_000, 500_000, 20_000
_PEOPLE = {"belief": (12, 20, 27, 40, 60), "judgement": (16, 32, 48, 72, 96)}  # the papers' are in the middle
_GROUP_DIFFERENCE = 0.5  # of a judgement parameter, if none is stated


@dataclass(frozen=True)
class Planned:
    report: Path
    tables: Tables
    part: Part


def recover(
    task: Task,
    study: str | Path,
    out: str | Path,
    people: int | None = None,
    studies: int = 20,
    seed: int = 1,
    stated: Mapping[str, float] | None = None,
    pilot_fit: Path | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Planned:
    """Parameter recovery, trade-offs and model confusion on a study's design."""
    folder, plan, people = OutputFolder(Path(out)), _plan(task, Path(study), seed), people or _PEOPLE[task][2]
    _check_size([people], [plan.trials(task)], studies)
    if people * studies > MOST_RECOVERED:
        raise UserError(f"--people times --studies is past the limit of {MOST_RECOVERED:,}. Lower one.")
    assumed = assume(task, plan.study, plan.study.primary.model(task), stated, pilot_fit, every_model=True)
    found = recovery.recover(task, plan, assumed.population, people, studies, workers, progress)
    design = (
        f"{studies} studies of {people} people with {plan.trials(task)} trials were simulated for each model (seed "
        f"{seed})."
    )
    part = reports.recovery_part(found, assumed.table, design)
    part.cautions += assumed.cautions
    tables = {"recovery": found.summary, "trade_offs": found.trade_offs, "confusion": found.confusion}
    tables |= {"recovery_estimates": found.estimates, "assumptions": assumed.table}
    reports.save(folder, "recover", f"Recovery of the {task} models", part, tables)
    return Planned(folder.root / "report.html", tables, part)


def power(
    task: Task,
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
) -> Planned:
    """The power of the test of the study's primary outcome: between two groups if it has any, else of the mean."""
    folder, plan = OutputFolder(Path(out)), _plan(task, Path(study), seed)
    people, studies = people or _PEOPLE[task], studies or (1000 if task == "belief" else 200)
    trials = _lengths(task, plan, trials)
    _check_size(people, trials, studies)
    if effect is not None and not abs(effect) <= 10:
        raise UserError("--effect must be from -10 to 10, in the units of the primary outcome.")
    primary = plan.study.primary
    assumed = assume(task, plan.study, primary.model(task), stated, pilot_fit)
    parameter = primary.belief_parameter if task == "belief" else primary.judgement_parameter
    question = Question(task, assumed.population, parameter, len(plan.study.groups) > 1 if groups is None else groups)
    default = _GROUP_DIFFERENCE if task == "judgement" and question.groups else question.mean(plan) - question.null()
    found = estimate_power(
        question, plan, round(default, 3) if effect is None else effect, people, trials, studies, workers, progress
    )
    design = f"{studies:,} studies were simulated for each point, through the study's own schedule (seed {seed})."
    part = reports.power_part(found, assumed.table, design, default_effect=effect is None)
    part.cautions += assumed.cautions
    if question.groups and len(plan.study.groups) > 2:
        part.cautions.append(
            "This is for one pair of groups, without the correction for several pairs that the fit command makes."
        )
    tables = {"power": found.table, "sample_size": found.sample_sizes, "assumptions": assumed.table}
    reports.save(folder, "power", f"Power for the {task} task", part, tables)
    return Planned(folder.root / "report.html", tables, part)


def _plan(task: Task, folder: Path, seed: int) -> Plan:
    study = read_study(folder)
    plan = Plan(study, read_events(folder, study, 1) if task == "belief" else (), seed)
    if plan.trials(task) < 4:
        raise UserError(f"{folder / FILE_NAME}: the primary outcome's session has too few trials to plan with.")
    return plan


def _lengths(task: Task, plan: Plan, trials: Sequence[int]) -> Sequence[int]:
    """By default half, once and twice the study's own number, as far as its schedule allows."""
    study, own = plan.study, plan.trials(task)
    step = (
        1 if task == "belief" else 2 if study.primary.judgement_session == "3" else len(study.judgement.session1_levels)
    )
    fixed = task == "belief" and study.belief.base_rates == "fixed"
    most = sum(event.session == "main" for event in plan.events) if fixed else 5000
    if any(count % step or not 4 <= count <= most for count in trials):
        raise UserError(f"--trials must be from 4 to {most}{f', and multiples of {step}' * (step > 1)}.")
    return trials or [count for count in (own // (2 * step) * step, own, 2 * own) if 4 <= count <= most]


def _check_size(people: Sequence[int], trials: Sequence[int], studies: int) -> None:
    if not FEWEST_FOR_HIERARCHY <= min(people) <= max(people) <= MOST_PEOPLE:
        raise UserError(f"--people must be from {FEWEST_FOR_HIERARCHY} to {MOST_PEOPLE:,}.")
    if not 1 <= studies <= MOST_STUDIES:
        raise UserError(f"--studies must be from 1 to {MOST_STUDIES:,}.")
    if max(people) * max(trials) > MOST_TRIALS_A_STUDY:
        raise UserError(f"People times trials is past the limit of {MOST_TRIALS_A_STUDY:,} for one study. Lower one.")
