"""The commands that put a participant in front of a window."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...stimuli.errors import UserError
from ...stimuli.tasks import TASK_NAMES, Task
from . import advice, shared
from .shared import (
    HERE,
    Age,
    DisplayName,
    Group,
    Hand,
    Id,
    NoBrowser,
    Notes,
    ScreenNumber,
    Sex,
    StudyDir,
    TaskName,
    say,
)

if TYPE_CHECKING:
    from ..study.admission import Request

app = typer.Typer()
Auto = Annotated[bool, typer.Option("--auto", help="A pilot run in which a simulated participant answers.")]


@app.command()
def demo(
    task: Annotated[Task | None, typer.Argument(case_sensitive=False, help="By default each.")] = None,
    auto: Auto = False,
    out: shared.OutDir = Path("valencelab-demo"),
    no_browser: NoBrowser = False,
) -> None:
    """About three minutes of the two tasks, then their reports. Esc and then E leaves."""
    from ...analysis.store.folder import StudyFolder
    from ...analysis.store.settings import FILE_NAME
    from ...stimuli.study import DEMO
    from ..devices.lab import require_psychopy
    from ..study.admission import Request
    from ..study.creation import create_study, free_pilot_id

    require_psychopy()
    folder = StudyFolder(out) if (out / FILE_NAME).is_file() else create_study(out, **DEMO)
    participant = free_pilot_id(folder, "demo")
    tasks = (task,) if task else TASK_NAMES
    reports = []
    for name in tasks:
        reports.append(_run_and_fit(Request(name, folder, participant, pilot=True, auto=auto, demo=True)))
        if reports[-1] is None:
            break
    for report in reports:
        if report and not auto and not no_browser:
            shared.show_in_browser(report)


@app.command()
def run(
    task: TaskName,
    participant: Annotated[str, typer.Option(metavar="ID", help="Letters, digits, _ and -. No names.")],
    study: StudyDir = HERE,
    group: Group = None,
    visit: Annotated[int | None, typer.Option(min=1, help="By default 1, or the unfinished one with --resume.")] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="Runs on any display, and does not enrol the person.")] = False,
    auto: Auto = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue after a pause, a planned stop or a crash.")
    ] = False,
    new: Annotated[bool, typer.Option("--new", help="Refuse the ID if it is enrolled already.")] = False,
    age: Age = None,
    sex: Sex = None,
    handedness: Hand = None,
    notes: Notes = None,
    display: DisplayName = None,
    screen: ScreenNumber = None,
    no_browser: NoBrowser = False,
) -> None:
    """Run one person through a task, then fit them."""
    from ...analysis.lab.status import status_of
    from ...analysis.store.folder import StudyFolder
    from ..study.admission import Request

    details = shared.details(age, sex, handedness, notes)
    request = Request(
        task,
        StudyFolder(study),
        participant,
        group=group,
        visit=visit,
        pilot=pilot or auto,
        auto=auto,
        resume=resume,
        new=new,
        details=details,
        display=display,
        screen=screen,
    )
    report = _run_and_fit(request)
    with contextlib.suppress(UserError):  # a fault in the study's files is left for `status` to report
        advice.say_what_is_next(status_of(request.folder, participant, request.pilot))
    if report and not auto and not no_browser:
        shared.show_in_browser(report)


@app.command()
def debrief(
    participant: Id,
    study: StudyDir = HERE,
    given: Annotated[bool, typer.Option("--given", help="Only record that it was given in another way.")] = False,
    end: Annotated[
        bool, typer.Option("--end", help="The person stops for good: end any unfinished run, and offer no more tasks.")
    ] = False,
    page: Annotated[
        Path | None, typer.Option("--print", metavar="FILE.html", help="Only write it as a page to print.")
    ] = None,
    screen: ScreenNumber = None,
) -> None:
    """Show the debriefing that someone is owed, or show it again."""
    from ...analysis.lab.status import status_of
    from ...analysis.store.folder import StudyFolder
    from ..devices.lab import Lab
    from ..sitting.closing import debrief_apart, print_debriefing
    from ..tasks import SCRIPTS

    if page:
        print_debriefing(StudyFolder(study), participant, SCRIPTS, page)
        print(f"Wrote {page}. Once they have read it, record that with --given.")
        return
    done = debrief_apart(StudyFolder(study), participant, SCRIPTS, None if given else Lab(), end, screen)
    say(f"{participant} has been debriefed about: {', '.join(done)}." if done else "No debriefing was given.")
    with contextlib.suppress(UserError):  # a pilot has no further steps
        advice.say_what_is_next(status_of(StudyFolder(study), participant))


def _run_and_fit(request: "Request") -> Path | None:
    """Run a sitting, fit it, and return the report. A paused run gets none: the participant may still be there."""
    from ...analysis.api import fit  # now, so that the report follows the last key at once
    from ...analysis.loading.tasks import TASKS
    from ...analysis.questionnaires.scores import alerts
    from ...analysis.rendering import templates
    from ...analysis.report.terminal import summary
    from ...analysis.store.snapshot import runs_of
    from ..devices.lab import Lab
    from ..sitting.sequence import run_sitting
    from ..tasks import SCRIPTS

    for task in TASKS.values():
        task.analysis()
    templates.load("rendering", "study", "report", "questionnaires", request.task)
    record = run_sitting(request, Lab(), SCRIPTS, lambda notice: say(notice, "! "))
    data = request.folder.trials_file(record)
    if request.demo and record.status != "complete":
        print("You have left the demo.")
        return None
    print(f"Saved {record.trials_saved} of {record.planned_trials} trials: {data}")
    if record.pilot:
        for alert in alerts(record).values():
            say(f"{alert} In a real run, this would stay until it is acknowledged.", "ALERT ")
    if record.status == "started" or not record.trials_saved:
        return None
    try:
        fitted = fit(data, request.folder.reports / record.stem, keep_excluded=True)
    except Exception as error:  # a failed fit must not look like a failed session
        say(f"The data are safe, but there is no report: {error}")
        return None
    shared.summarise(summary(fitted.result), fitted.report)
    if any(answer.suspicious for answer in record.funnel):  # suspicion changes their earlier runs' verdicts too
        for other in runs_of(request.folder, record.participant):
            if other.stem != record.stem and (request.folder.reports / other.stem).is_dir():
                with contextlib.suppress(UserError):
                    fit(request.folder.trials_file(other), request.folder.reports / other.stem, keep_excluded=True)
    return fitted.report
