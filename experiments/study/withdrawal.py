"""Withdrawing a person: the only thing that ever deletes data."""

import contextlib
from datetime import date

from ...analysis.formats import disk
from ...analysis.store.folder import RUN_NAME, StudyFolder, owed_debriefings, total_paid
from ...analysis.store.locks import enrolment_lock, lock_file, person_lock
from ...analysis.store.migrations import read_json
from ...analysis.store.output import MANIFEST, OutputFolder, forget_folders
from ...analysis.store.records import Person, RunRecord
from ...analysis.store.settings import read_study
from ...analysis.study.person_files import PersonFiles, find_person_files, rows_without
from ...stimuli.errors import UserError
from .enrolment import check_spelling, save_person


def plan(folder: StudyFolder, participant: str) -> PersonFiles:
    """Goes by files, so that damaged ones, conflicting copies and pilot runs under this ID go too."""
    read_study(folder.root)
    check_spelling(participant)
    found = find_person_files(folder, participant)
    if not folder.person_file(participant).exists() and not found.reachable:
        raise UserError(f"Nobody in {folder.root} has the ID {participant}. See who is there with: valencelab status")
    return found


def describe(folder: StudyFolder, participant: str) -> str:
    """What a withdrawal would do, for whoever must agree to it."""
    found = plan(folder, participant)
    lines = [f"This deletes {participant}'s details and notes, and:", *(f"  {path}" for path in found.deleted)]
    lines += [f"  the whole fit in {root}, which rests on their answers" for root in found.fits]
    lines += [f"  their rows in {path}" for path in found.tables]
    if owed_debriefings(_readable_runs(folder, participant)):
        lines.append(f"{participant} is still owed a debriefing, and nothing will remind you afterwards.")
    return "\n".join(lines)


def report(folder: StudyFolder, participant: str, done: PersonFiles) -> str:
    """What is left for the researcher to do."""
    left = [*done.unreachable, "Backups, a synced folder's version history, and copies that you made yourself"]
    if read_study(folder.root).exclusion(participant):
        left.append("study.toml still gives a reason for excluding them. Remove that line")
    again = [f"Fit again: {root}" for root in done.fits if root.parent != folder.reports.resolve()]
    return "\n".join([f"{participant} is withdrawn.", *again, "Out of our reach:", *(f"  {text}." for text in left)])


def _readable_runs(folder: StudyFolder, participant: str) -> list[RunRecord]:
    runs = []
    for path in folder.files(participant):
        if path.suffix == ".json" and RUN_NAME.fullmatch(path.stem):
            with contextlib.suppress(UserError):
                runs.append(read_json(path, RunRecord))
    return runs


def withdraw(folder: StudyFolder, participant: str) -> PersonFiles:
    """The person is marked first. If the deleting is cut short, no fit uses what is left, and it can be repeated."""
    plan(folder, participant)
    with person_lock(folder, participant), enrolment_lock(folder):
        found = find_person_files(folder, participant)
        _mark(folder, participant)
        try:
            _erase(folder, participant, found)
        except OSError as error:
            raise UserError(
                f"{error.filename} could not be changed ({error.strerror}), so the withdrawal of {participant} is not "
                "finished. Close any program that has it open, then withdraw them again."
            ) from None
    with contextlib.suppress(OSError):
        lock_file(folder, participant).unlink()
    return found


def _mark(folder: StudyFolder, participant: str) -> None:
    runs, path = _readable_runs(folder, participant), folder.person_file(participant)
    if not path.exists():  # only pilots had this ID
        return
    history = folder.history()
    if participant.casefold() not in history.withdrawn:
        history.withdrawn.append(participant.casefold())
        disk.save_json(folder.history_file, history)
    try:
        person = read_json(path, Person)
    except UserError:
        cell = {"group": runs[0].group, "win_side": runs[0].win_side} if runs else {"group": "", "win_side": "left"}
        person = Person.model_validate({"participant": participant, "since": date.today(), **cell})
    if person.state != "withdrawn":
        kept = {"participant": person.participant, **person.cell._asdict(), "handed_over": person.handed_over}
        save_person(folder, Person(state="withdrawn", since=date.today(), paid=total_paid(runs), **kept))


def _erase(folder: StudyFolder, participant: str, found: PersonFiles) -> None:
    for path in [*found.deleted, *(path for paths in found.fits.values() for path in paths)]:
        disk.remove(path)
    for path in found.tables:
        if (text := rows_without(path, participant.casefold())) is not None:
            disk.replace_file(path, text.encode())
    for root in found.folders:
        output = OutputFolder(root)
        output.forget_missing()
        if [path.name for path in root.iterdir()] == [MANIFEST]:
            disk.remove(root)
    forget_folders(folder, [root for root in found.folders if not root.exists()])
