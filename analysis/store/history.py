"""Keeping history.json up to date: who has been enrolled, and each change to the plan of analysis."""

import contextlib
import os
from datetime import date

from ..formats.disk import save_json
from .folder import StudyFolder
from .locks import study_lock
from .records import History, Look, PlanOfAnalysis, Registration
from .snapshot import Snapshot


def history_today(snapshot: Snapshot) -> History:
    """The stored history with whatever it lacks. One that has no plan yet gets it from the real runs."""
    history = snapshot.history.model_copy(deep=True)
    history.enrolled = sorted({*history.enrolled, *snapshot.people})
    if not history.plans:
        for run in sorted((run for run in snapshot.runs if not run.pilot), key=lambda run: run.sittings[0].started):
            history.note(PlanOfAnalysis.of(run.settings, run.sittings[0].started.date()))
    if history.plans:
        history.note(PlanOfAnalysis.of(snapshot.study, date.today()))
    return history


def update_history(snapshot: Snapshot) -> None:
    """Write what has changed in a whole study. One in a read-only archive is left as it is."""
    folder = snapshot.folder
    if history_today(snapshot) != snapshot.history and os.access(folder.root, os.W_OK):
        with contextlib.suppress(OSError), study_lock(folder):
            save_json(folder.history_file, history_today(Snapshot(folder)))  # another computer may have written since


def note_look(folder: StudyFolder, look: Look) -> list[Look]:
    """Add it before anything is shown, and return all the looks. A read-only archive cannot keep it."""
    if not os.access(folder.root, os.W_OK):
        return [*Snapshot(folder).history.looks, look]
    with study_lock(folder):
        history = history_today(Snapshot(folder))
        history.looks.append(look)
        save_json(folder.history_file, history)
    return history.looks


def note_registration(folder: StudyFolder, registration: Registration) -> None:
    """Add it, unless it is the same plan as the last."""
    with study_lock(folder):
        history = history_today(Snapshot(folder))
        if not history.registrations or history.registrations[-1].settings != registration.settings:
            history.registrations.append(registration)
            save_json(folder.history_file, history)
