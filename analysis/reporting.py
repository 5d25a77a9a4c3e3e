"""From results to an output folder: the study's report, each person's, the figures and the tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import pandas as pd

from ..stimuli.basics import Task
from . import mood
from .belief.person_report import person_part as belief_person
from .belief.study_report import study_part as belief_study
from .fitting import Progress, Results
from .formats.dataset import Dataset
from .formats.output import OutputFolder, person_page
from .formats.records import RunRecord
from .judgement.person_report import person_part as judgement_person
from .judgement.results import JudgementResults
from .judgement.study_report import study_part as judgement_study
from .report import runs as about
from .report import words
from .report.document import Block, Caution, Links, Part, Section, Table, render


def write(dataset: Dataset, results: Results, out: OutputFolder, progress: Progress) -> list[Part]:
    """One person's data get that person's report; more people get the study's, with a link to each of theirs."""
    people = _person_parts(dataset, results)
    origins = pd.concat(t[["participant", "pilot", "simulated"]] for t in dataset.trials.values()).drop_duplicates()
    pages = {name: person_page(name) for name in people} if len(people) > 1 else {}
    for done, (name, page) in enumerate(pages.items()):
        progress("Writing each person's report", done, len(pages))
        out.text(
            page,
            render(
                f"Participant {name}",
                [make() for make in people[name]],
                _banners(origins[origins["participant"] == name]),
            ),
        )

    progress("Writing the report", 0, 1)
    if pages:
        title, parts = "Study report", list(_study_parts(dataset, results))
        parts[-1].details.append(Section("Each person's report", [Links(pages)]))
    else:
        ((name, makers),) = people.items()
        title, parts = f"Participant {name}", [make() for make in makers]
    notes: list[Block] = [Caution(note) for note in dataset.notes]
    if dataset.excluded:
        excluded = pd.DataFrame(dataset.excluded.items(), columns=["Person", "Reason"])
        notes.append(Table(excluded, "Excluded in study.toml, and left out of everything here."))
    if withdrawn := sum(person.state == "withdrawn" for person in dataset.people.values()):
        notes.append(f"{words.people(withdrawn)} withdrew, and their answers were deleted.")
    if pages:
        notes += about.interruptions(dataset.runs)
    out.text("report.html", render(title, parts, _banners(origins), notes))
    for figure in (figure for part in parts for figure in part.figures):
        out.text(f"figures/{figure.name}.svg", figure.svg)
    for name, table in results.tables.items():
        out.table(name, table)
    out.save("fit", dataset.studies, only_of="" if pages else next(iter(people)))
    return parts


def _title(dataset: Dataset, name: str, visit: int) -> str:
    several = any(trials["visit"].max() > 1 for trials in dataset.trials.values())
    return f"{name}, visit {visit}" if several else name


def _study_parts(dataset: Dataset, results: Results) -> Iterator[Part]:
    for found in results.belief:
        yield belief_study(_title(dataset, "Belief task", found.visit), found, dataset.runs_of("belief", found.visit))
    for found in sorted(results.judgement, key=lambda one: (one.visit, not one.is_primary)):
        title = _title(dataset, f"Judgement task, session {found.cohort.session}", found.visit)
        yield judgement_study(
            title, found, dataset.rows("judgement", found.visit), dataset.runs_of("judgement", found.visit)
        )
    for visit, tables in results.mood.items():
        yield mood.part(_title(dataset, "Mood", visit), visit, tables, results.last_session(visit))


def _person_parts(dataset: Dataset, results: Results) -> dict[str, list[Callable[[], Part]]]:
    """Drawn only when called, so that no more than one person's figures are in memory."""

    runs: dict[tuple[Task, int, str], list[RunRecord]] = defaultdict(list)
    for run in dataset.runs:
        runs[run.task, run.visit, run.participant].append(run)

    def judged(name: str, visit: int, sessions: list[tuple[JudgementResults, int]]) -> Part:
        rows, theirs = dataset.trials["judgement"].iloc[where[name, visit]], runs["judgement", visit, name]
        part = judgement_person(_title(dataset, "Judgement task", visit), sessions, rows, theirs)
        if len(scored := mood.scores(theirs)):
            part.details.append(mood.person_section(scored))
        return part

    parts: dict[str, list[Callable[[], Part]]] = defaultdict(list)
    for found in results.belief:
        title = _title(dataset, "Belief task", found.visit)
        for index, name in enumerate(found.cohort.people):
            parts[name].append(partial(belief_person, title, found, index, runs["belief", found.visit, name]))
    sessions: dict[tuple[str, int], list[tuple[JudgementResults, int]]] = defaultdict(list)
    for one in results.judgement:
        for index, name in enumerate(one.cohort.people):
            sessions[name, one.visit].append((one, index))
    where = dataset.trials["judgement"].groupby(["participant", "visit"]).indices if sessions else {}
    for (name, visit), theirs in sessions.items():
        parts[name].append(partial(judged, name, visit, theirs))
    return dict(sorted(parts.items(), key=lambda item: re.sub(r"\d+", lambda digits: digits[0].zfill(12), item[0])))


def _banners(origins: pd.DataFrame) -> list[str]:
    kinds = {"pilot": "pilot data", "simulated": "answers of simulated participants, not of people"}
    return [
        f"This report {'shows' if origins[column].all() else 'includes'} {text}."
        for column, text in kinds.items()
        if origins[column].any()
    ]
