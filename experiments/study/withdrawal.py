"""Withdrawing a person: the only thing that ever deletes data."""

import contextlib
import re
import shutil
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ...analysis.formats.files import read_json
from ...analysis.formats.folder import StudyFolder, is_run_record, total_paid
from ...analysis.formats.output import OutputFolder, derived_folders, person_page
from ...analysis.formats.records import Person, RunRecord
from ...stimuli.basics import TASKS
from ...stimuli.errors import UserError
from .disk import enrolment_lock, person_lock
from .enrolment import check_spelling, save_person


@dataclass(frozen=True)
class Withdrawal:
    files: list[Path]
    own_fits: list[Path]  # folders that hold a fit of this person alone
    to_remake: list[Path]  # folders of other fits and of exports, which may still hold the person's answers
    runs: list[RunRecord]


def plan(folder: StudyFolder, participant: str) -> Withdrawal:
    """Goes by file names, so that damaged files, conflicting copies and pilot runs under this ID go too."""
    folder.settings()
    check_spelling(participant)
    person = folder.person(participant)
    theirs = re.compile(rf"\.?{participant}_({'|'.join(TASKS)})_visit\d", re.IGNORECASE)
    places = folder.data, folder.set_aside, folder.reports
    files = [path for place in places for path in place.glob("*") if theirs.match(path.name)]
    if not person and not files:
        raise UserError(f"Nobody in {folder.root} has the ID {participant}. See who is there with: valencelab status")
    runs = []
    for path in filter(is_run_record, files):
        with contextlib.suppress(UserError):
            runs.append(read_json(path, RunRecord))
    # A folder whose parent is gone may be on another computer.
    derived = {path: who for path, who in derived_folders(folder).items() if path.exists() or not path.parent.exists()}
    own = [path for path, who in derived.items() if who.casefold() == participant.casefold() and path.exists()]
    shared = [
        path for path, who in derived.items() if who.casefold() in ("", participant.casefold()) and path not in own
    ]
    pages = (path / person_page(person.participant if person else participant) for path in shared)
    outside = [path for path in own if path not in [file.resolve() for file in files]]
    return Withdrawal(sorted([*files, *(page for page in pages if page.is_file())]), outside, shared, runs)


def withdraw(folder: StudyFolder, participant: str) -> Withdrawal:
    """The person is marked first. If the deleting is cut short, no fit uses what is left, and it can be repeated."""
    plan(folder, participant)
    with person_lock(folder, participant), enrolment_lock(folder):
        found, person = plan(folder, participant), folder.person(participant)
        if person and person.state != "withdrawn":
            kept = {"participant": person.participant, **person.cell._asdict(), "paid": total_paid(found.runs)}
            save_person(folder, Person(state="withdrawn", since=date.today(), **kept))
        for path in found.own_fits:
            OutputFolder(path).save("fit")  # an empty fit takes the last one's files away, and no others
        for path in found.files:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return found
