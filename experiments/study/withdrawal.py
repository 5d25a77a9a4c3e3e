"""Withdrawing a person: the only thing that ever deletes data."""

import re
import shutil
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ...analysis.formats.folder import StudyFolder
from ...analysis.formats.output import derived_folders, person_page
from ...analysis.formats.records import Person
from ...stimuli.basics import TASKS
from ...stimuli.errors import UserError
from .disk import enrolment_lock, person_lock
from .enrolment import check_id, save_person


@dataclass(frozen=True)
class Withdrawal:
    to_delete: list[Path]
    to_remake: list[str]  # folders of fits and exports, which may still hold the person's answers


def plan(folder: StudyFolder, participant: str) -> Withdrawal:
    """A pilot who shares the ID of an enrolled person is someone else, and stays."""
    folder.settings()
    check_id(folder, participant)
    enrolled = folder.person(participant) is not None
    if not enrolled and not folder.files(participant):
        raise UserError(f"Nobody in {folder.root} has the ID {participant}. See who is there with: valencelab status")
    found = [
        path
        for place in (folder.data, folder.set_aside, folder.reports)
        for task in TASKS
        for pattern in (f"{participant}_{task}_visit[0-9]*", f".{participant}_{task}_visit[0-9]*")
        for path in place.glob(pattern)
        if re.fullmatch(rf"\.?{participant}_{task}_visit\d+{'' if enrolled else '_pilot'}(\..*)?", path.name)
    ]
    derived = [name for name in derived_folders(folder) if Path(name).exists() or not Path(name).parent.exists()]
    pages = [Path(name) / person_page(participant) for name in derived]
    return Withdrawal(sorted([*found, *(page for page in pages if page.is_file())]), derived)


def withdraw(folder: StudyFolder, participant: str) -> Withdrawal:
    """The person is marked first. If the deleting is cut short, no fit uses what is left, and it can be repeated."""
    plan(folder, participant)
    with person_lock(folder, participant), enrolment_lock(folder):
        found, person = plan(folder, participant), folder.person(participant)
        if person and person.state != "withdrawn":
            totals = [run.payment.total for run in folder.real_runs(participant) if run.payment]
            kept = {"participant": participant, **person.cell._asdict(), "paid": sum(totals) if totals else None}
            save_person(folder, Person(state="withdrawn", since=date.today(), **kept))
        for path in found.to_delete:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return found
