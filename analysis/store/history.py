"""Adding to a study's log: its plan of analysis as it changes, its preregistrations, and looks at blind results."""

import contextlib
import os
from datetime import date

from . import log
from .log import History, Look, PlanOfAnalysis, Registration
from .records import RunRecord
from .snapshot import Snapshot


def plans_until_today(snapshot: Snapshot) -> list[PlanOfAnalysis]:
    """Each different plan in turn, with today's. A study that has logged none gets them from its real runs."""
    plans = list(snapshot.history.plans)
    if not plans:
        real = sorted((run for run in snapshot.runs if not run.pilot), key=lambda run: run.sittings[0].started)
        plans = [PlanOfAnalysis.of(run.settings, run.sittings[0].started.date()) for run in real]
    if plans:
        plans.append(PlanOfAnalysis.of(snapshot.study, date.today()).model_copy(update={"at": log.now()}))
    different = plans[:1]
    for plan in plans[1:]:
        if different[-1].changes_to(plan) or different[-1].excluded != plan.excluded:
            different.append(plan)
    return different


def update_history(snapshot: Snapshot) -> None:
    """Log what a whole study's log lacks. One in a read-only archive is left as it is.

    What only the files of an earlier format hold is logged too, since a backup could overwrite those.
    """
    folder = snapshot.folder
    if not os.access(folder.root, os.W_OK):
        return
    people = History(enrolled=list(snapshot.people), withdrawn=sorted(snapshot.withdrawn))
    whole, logged = History.of([snapshot.history, people]), History.of(snapshot.log_entries)
    lacking = {name: items for name, items in whole if name != "format" and len(items) > len(getattr(logged, name))}
    with contextlib.suppress(OSError):
        if lacking:
            log.append(folder, "earlier", History(**lacking), log.CARRIED_OVER)
        if plans := [plan for plan in plans_until_today(snapshot) if plan not in snapshot.history.plans]:
            log.append(folder, "plan", History(plans=plans))


def note_look(snapshot: Snapshot, look: Look) -> None:
    """Log a look at a blind study, unless the study is read-only. Call it before anything is shown."""
    if os.access(snapshot.folder.root, os.W_OK):
        log.append(snapshot.folder, "look", History(looks=[look]))


def note_registration(snapshot: Snapshot, registration: Registration) -> None:
    """Log a preregistration, unless its plan is the same as the last one's."""
    earlier = snapshot.history.registrations
    if not earlier or earlier[-1].settings != registration.settings:
        dated = registration.model_copy(update={"at": log.now()})
        log.append(snapshot.folder, "registration", History(registrations=[dated]))


def note_name_taken(snapshot: Snapshot, run: RunRecord) -> None:
    """Log that a run reuses a moved or discarded run's name, so that a loss of its files is still noticed."""
    if any(one.stem == run.stem and one.key != run.key for one in snapshot.history.moved):
        log.append(snapshot.folder, "begun-again", History(begun_again=[(run.stem, run.key)]))
