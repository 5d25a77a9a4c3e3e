"""From results to an output folder: the study's report and manuscript, each person's report, figures and tables."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from ...stimuli.questionnaires.design import MOOD
from ..formats.output import OutputFolder, file_name, person_page
from ..formats.records import RunRecord
from ..inference import claims
from ..inference.paper_tests import MOST_GROUPS, group_names
from ..questionnaires import mood
from ..questionnaires.scores import scores
from ..rendering import runs as about
from ..rendering import words
from ..rendering.document import Block, Caution, Links, Part, Section, Table, render
from ..rendering.outcome_figure import outcome_figure
from ..rendering.words import plain_table, tests_table
from ..task import Cohort, Results
from . import answers, manuscript, people
from .dataset import Dataset
from .fitting import Analysis, Progress, TaskResults

Places = dict[tuple[str, int, str], list[tuple[Results, int]]]  # by task, visit and condition


def write(dataset: Dataset, analysis: Analysis, out: OutputFolder, progress: Progress) -> list[Part]:
    """One person's data get that person's report; more people get the study's, with a link to each of theirs."""
    places = _places(analysis)
    origins = pd.concat(t[["participant", "pilot", "simulated"]] for t in dataset.trials.values()).drop_duplicates()
    runs = defaultdict(list)
    for run in dataset.runs:
        runs[run.participant].append(run)
    notes: list[Block] = [*map(Caution, dataset.notes), *dataset.remarks]
    if len(places) == 1:
        ((name, theirs),) = places.items()
        title, parts = f"Participant {name}", list(_person_parts(analysis, theirs, runs[name]))
    else:
        by_person = {name: _banners(rows) for name, rows in origins.groupby("participant")}
        for done, (name, theirs) in enumerate(places.items()):
            progress("Writing each person's report", done, len(places))
            own = list(_person_parts(analysis, theirs, runs[name]))
            out.add(person_page(name), render(f"Participant {name}", own, by_person[name], folded=True))
        progress("Writing the report", 0, 1)
        title, parts = "Study report", [_task_part(dataset, analysis, found) for found in analysis.tasks]
        analysis.tables["participants"] = people.who_took_part(dataset, analysis)
        out.add("manuscript.html", manuscript.page(dataset, analysis, parts, _banners(origins)))
        for part, found in zip(parts, analysis.tasks, strict=True):  # the manuscript has only counted these people
            part.cautions = answers.left_out(found.lead, named=True) + part.cautions
        parts.append(_last_part(analysis, list(places)))
        notes = _about_people(dataset, analysis) + notes
    out.add("report.html", render(title, parts, _banners(origins), notes, folded=True))
    for figure in (figure for part in parts for figure in part.figures):
        out.add(f"figures/{figure.name}.svg", figure.svg)
        if figure.pdf:
            out.add(f"figures/{figure.name}.pdf", figure.pdf)
    for name, table in analysis.tables.items():
        out.table(name, table)
    out.save("fit", dataset.studies)
    return parts


def _about_people(dataset: Dataset, analysis: Analysis) -> list[Block]:
    blocks: list[Block] = [people.as_table(analysis.tables["participants"], "")]
    if dataset.excluded:
        reasons = [{"Person": name, "Reason": reason} for name, reason in dataset.excluded.items()]
        blocks.append(
            Table(reasons, "Excluded in study.toml, and left out of everything here", folded=len(reasons) > 4)
        )
    changes = people.changes_of_plan(dataset, analysis, named=True)
    return [*blocks, *map(Caution, changes), *about.interruptions(dataset.runs)]


def _task_part(dataset: Dataset, analysis: Analysis, found: TaskResults) -> Part:
    task, lead, modelling = found.task, found.lead, found.task.modelling()
    part = Part(task.title, answers.primary_sentences(found), answers.cautions(lead))
    part.picture = outcome_figure(f"{task.name}_primary", lead.data, lead.measure, lead.questions[-1])
    part.quality = [people.account(dataset, analysis, task.name), *_flags(found), *_reliability(found)]
    part.details.append(Section("The primary outcome in full", _primary_tables(found)))
    for session, contrasts in found.sessions.items():
        caption = "Each row goes by the same rule as the primary outcome, but none is corrected for their number."
        label = f", session {session}" if len(found.sessions) > 1 else ""
        table = tests_table(claims.table(contrasts.exploratory), caption)
        part.details.append(Section(f"Every outcome and contrast (exploratory){label}", [table]))
    for one in found.results:
        suffix = _suffix(one.cohort, [other.cohort for other in found.results])
        names = [
            f"visit{one.cohort.visit}",
            one.cohort.session and f"session{one.cohort.session}",
            one.cohort.condition,
        ]
        described = modelling.describe(one, "_".join([task.name, *(file_name(name) for name in names if name)]))
        part.details += [Section(section.title + suffix, section.blocks) for section in described.sections]
        if any(one is other for other in lead.results):
            where = f"{words.capital(suffix[2:])}: " if len(lead.results) > 1 else ""
            part.cautions += [where + caution for caution in described.cautions]
            part.quality += [where + text for text in described.timing]
    methods = manuscript.methods_of(dataset, found)
    tests = [answers.tests_in_words(lead), methods.comparisons, manuscript.STATISTICS]
    part.methods = " ".join([methods.procedure, methods.models, *tests])
    return part


def _suffix(cohort: Cohort, cohorts: Sequence[Cohort]) -> str:
    """What tells this cohort from the others."""
    labels = {"visit": f"visit {cohort.visit}", "session": f"session {cohort.session}", "condition": cohort.condition}
    return "".join(f", {label}" for name, label in labels.items() if len({getattr(c, name) for c in cohorts}) > 1)


def _primary_tables(found: TaskResults) -> list[Block]:
    lead = found.lead
    return [
        tests_table(claims.table(lead.findings)),
        answers.means_table(lead),
        tests_table(claims.table(lead.without_flagged), "What would be claimed without the flagged people"),
    ]


def _flags(found: TaskResults) -> list[Block]:
    cohorts = [one.cohort for one in found.lead.results]
    quality = pd.concat([cohort.quality.assign(where=_suffix(cohort, cohorts)) for cohort in cohorts])
    flagged = (quality["flags"] + quality["where"])[quality["flags"] != ""]
    blocks: list[Block] = []
    if (groups := len(group_names(quality["group"].to_numpy()))) > MOST_GROUPS:
        blocks.append(Caution(f"There are {groups} groups. At most {MOST_GROUPS} are compared, so none were."))
    if flagged.empty:
        return [*blocks, "Nobody is flagged."]
    rows = [{"Person": name, "Why": why} for name, why in flagged.items()]
    caption = (
        f"Flagged: {words.people(flagged.index.nunique())}. A flag drops nobody; to exclude someone, list them in "
        "study.toml."
    )
    return (
        [*blocks, Table(rows, caption)]
        if len(rows) <= 4
        else [*blocks, caption, Table(rows, "Who, and why", folded=True)]
    )


def _reliability(found: TaskResults) -> list[Block]:
    return [text] if (text := manuscript.reliability(found)) else []


def _last_part(analysis: Analysis, names: list[str]) -> Part:
    details = []
    for visit, (scored, tables, fitted) in analysis.mood.items():
        suffix = f", visit {visit}" if len(analysis.mood) > 1 else ""
        details += mood.sections(f"mood_visit{visit}", suffix, scored, tables, fitted)
    account = analysis.tables["account"]
    headings = {"task": "Task", "participant": "Person", "reason": "Why", "rows": "Rows"}
    left_out = plain_table(
        account[~account["used"] & (account["rows"] > 0)], headings, "account.csv has the rows that were used too."
    )
    details.append(Section("Rows left out, by person", [left_out if left_out.rows else "None."]))
    details.append(Section("Each person's report", [Links({name: person_page(name) for name in names})]))
    details.append(Section("Text for a paper", [Links({"Methods and Results": "manuscript.html"})]))
    return Part("The study", [], details=details)


def _places(analysis: Analysis) -> dict[str, Places]:
    """Where each person stands in the results, in the order of their IDs."""
    found: dict[str, Places] = defaultdict(lambda: defaultdict(list))
    for task in analysis.tasks:
        for one in sorted(task.results, key=lambda one: (one.cohort.visit, one.cohort.session)):
            key = task.task.name, one.cohort.visit, one.cohort.condition
            for index, name in enumerate(one.cohort.people):
                found[name][key].append((one, index))
    return dict(sorted(found.items(), key=lambda item: re.sub(r"\d+", lambda digits: digits[0].zfill(12), item[0])))


def _person_parts(analysis: Analysis, places: Places, runs: list[RunRecord]) -> Iterator[Part]:
    tasks = {found.task.name: found.task for found in analysis.tasks}
    several = any(visit > 1 for _, visit, _ in places)
    for (name, visit, condition), theirs in places.items():
        own = [run for run in runs if (run.task, run.visit) == (name, visit)]
        title = ", ".join(filter(None, [tasks[name].title, f"visit {visit}" if several else "", condition]))
        part = tasks[name].modelling().person_part(title, theirs, own)
        if any(run.answers for run in own):
            scored = scores(own)
            if (rated := scored["questionnaire"] == MOOD).any():
                part.details.append(mood.person_section(scored[rated]))
        yield part


def _banners(origins: pd.DataFrame) -> list[str]:
    kinds = {"pilot": "pilot data", "simulated": "answers of simulated participants, not of people"}
    return [
        f"This report {'shows' if origins[column].all() else 'includes'} {text}."
        for column, text in kinds.items()
        if origins[column].any()
    ]
