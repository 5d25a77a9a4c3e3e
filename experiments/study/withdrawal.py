"""Withdrawing a person: the only thing that ever deletes data."""

import contextlib
import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from ...analysis.formats import disk
from ...analysis.lab.person_files import PersonFiles, Search
from ...analysis.lab.steps import ParticipantStatus, by_slot
from ...analysis.store import log, output
from ...analysis.store.folder import StudyFolder
from ...analysis.store.history import update_history
from ...analysis.store.locks import lock_file, person_lock, study_lock
from ...analysis.store.log import CleanUp, History, Place
from ...analysis.store.manifest import Output, read_outputs
from ...analysis.store.records import Person, owed_debriefings
from ...analysis.store.settings import read_study
from ...analysis.store.snapshot import Snapshot
from ...stimuli.assignment import Cell
from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from .enrolment import check_spelling, is_taken, save_person


def describe(folder: StudyFolder, participant: str) -> str:
    """What a withdrawal would do, for whoever must agree to it."""
    found = _search(folder, participant).find(Id(participant))
    lines = [f"This deletes {participant}'s details and notes, and:", *(f"  {path}" for path in found.deleted)]
    lines += [f"  their entries in {path}" for path in found.edits]
    lines += [f"  the whole {held[0].kind} in {root}, which can be made again" for root, held in found.outputs.items()]
    if found.left:
        lines.append(
            f"{len(found.left)} more cannot be reached, or are not ours to delete. They are listed afterwards."
        )
    if owed_debriefings(Snapshot(folder, Id(participant)).runs):
        lines.append(
            f"{participant} is still owed a debriefing. Show it first: afterwards it can only be given in person."
        )
    return "\n".join(lines)


def withdraw(folder: StudyFolder, participant: str) -> str:
    """Delete a person's data, and return a message that says what is left for the researcher to do.

    The withdrawal is logged first. If the deleting is cut short, no fit uses what is left, and it can be repeated.
    """
    _search(folder, participant)
    with person_lock(folder, participant), study_lock(folder):
        search = Search(folder)
        found = search.find(Id(participant))
        to_do = _to_do(search, participant, found)
        _record_withdrawal(search, participant, found)
        if faults := _erase(search.folder, found):
            raise UserError(
                f"The withdrawal of {participant} is not finished, since these could not be changed: "
                f"{'; '.join(faults)}. Close any program that has them open, and see that you may "
                f"write there. Then withdraw them again.\n{to_do}"
            )
    with contextlib.suppress(OSError):
        lock_file(folder, participant).unlink()
    return f"{participant} is withdrawn.\n{to_do}"


def note_dealt_with(folder: StudyFolder, participant: str) -> list[Path]:
    """Record that the user has dealt with the files that a withdrawal left, and return them. `status` drops them."""
    search = _search(folder, participant)
    if Id(participant) not in search.snapshot.withdrawn:
        raise UserError(f"{participant} has not withdrawn. Leave out --dealt-with to withdraw them.")
    left = list(search.find(Id(participant)).left)
    places = [Place.of(path, search.folder.root) for path in left]
    log.append(folder, "dealt-with", History(clean_ups=[CleanUp(participant=participant, dealt_with=places)]))
    return left


def _to_do(search: Search, participant: str, found: PersonFiles) -> str:
    lines = []
    if again := [(root, held[0].kind) for root, held in found.outputs.items() if root.parent != search.folder.reports]:
        lines.append("To recreate what was deleted:")
        lines += [f"  {search.command_for(root, kind, Id(participant))}" for root, kind in again]
    lines.append("Deal with these yourself:")
    lines += [f"  {reason}" for reason in found.reasons]
    if records := search.records_with_reason(Id(participant)):
        lines.append(
            f"  {len(records)} other runs' records, such as {records[0].name}, keep the reason for excluding them that "
            "stood in study.toml then. Finished runs are never rewritten."
        )
    lines.append("  Backups, a synced folder's version history, and copies that you made yourself.")
    if found.left:
        lines.append(
            f"`status` lists each until it is gone, or you run: valencelab withdraw {participant} --dealt-with"
        )
    return "\n".join(lines)


def _search(folder: StudyFolder, participant: str) -> Search:
    """Return a search of the study's files. An ID that is unknown, or that two people share, is refused."""
    read_study(folder.root)
    check_spelling(participant)
    if not os.access(folder.root, os.W_OK):
        raise UserError(f"{folder.root} is read-only, so nobody can be withdrawn from it. Make it writable first.")
    search = Search(folder)
    if not is_taken(folder, participant) and not search.find(Id(participant)).can_remove_any:
        raise UserError(f"Nobody in {folder.root} has the ID {participant}. See who is there with: valencelab status")
    if Id(participant) in search.snapshot.shared_ids:
        raise UserError(
            f"{participant} was enrolled twice, perhaps as two people, and the other's data must be kept. Mend that "
            "first, as `valencelab status` says."
        )
    return search


def _record_withdrawal(search: Search, participant: str, found: PersonFiles) -> None:
    folder = search.folder
    snapshot = search.snapshot
    # The snapshot's runs also know of debriefings that were given apart, but leave out any that is damaged.
    sound = [run for run in snapshot.runs if run.id == Id(participant)]
    runs = [
        run for run in {run.stem: run for run in [*search.runs_of(Id(participant)), *sound]}.values() if not run.pilot
    ]
    is_a_pilot = not (Id(participant) in snapshot.history.enrolled or folder.person_file(participant).exists() or runs)
    update_history(snapshot)
    left = [Place.of(path, folder.root) for path in found.left]
    clean_up = CleanUp(participant=participant, keys=sorted(found.keys), searched=found.searched, left=left)
    log.append(folder, "withdrawal", History(withdrawn=[] if is_a_pilot else [Id(participant)], clean_ups=[clean_up]))
    if is_a_pilot:
        return
    person = snapshot.people.get(Id(participant))
    if person is None:  # their file is damaged or gone
        cell = runs[0].cell if runs else Cell("", "left")
        person = Person(participant=participant, since=date.today(), **cell._asdict())
    if person.state != "withdrawn":
        kept = person.model_dump(include={"participant", "key", "group", "win_side", "order", "handed_over"})
        leaving = ParticipantStatus(snapshot.study, participant, person.cell, "withdrawn", by_slot(runs), person)
        kept |= {"first_cell": person.dealt_cell} if person.dealt_cell != person.cell else {}
        person = Person(
            state="withdrawn", since=date.today(), **kept, paid=leaving.earned, undebriefed=bool(leaving.owed)
        )
    save_person(folder, person)


def _erase(folder: StudyFolder, found: PersonFiles) -> list[str]:
    """Delete or edit the person's files, and return those that failed. One failure does not stop the rest."""
    faults = []

    @contextlib.contextmanager
    def trying(path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            faults.append(f"{path} ({error.strerror})")

    for path in found.deleted:
        if not (faults and path.suffix == ".json"):  # a record must be there to vouch for a CSV that is left
            with trying(path):
                disk.remove(path)
    for path, content in found.edits.items():
        with trying(path):
            disk.replace_file(path.resolve(), content)
    for root, outputs in found.outputs.items():
        with trying(root):
            delete_outputs(folder, root, outputs)
    return faults


def delete_outputs(folder: StudyFolder, root: Path, outputs: list[Output]) -> None:
    """Delete those files of these outputs that are unchanged. The folder of a run's own report goes too."""
    with output.output_lock(root):
        if not all(one in read_outputs(root) for one in outputs):
            raise UserError(f"{root} has just been written again, so this is not finished. Repeat it.")
        output.replace_outputs(root, outputs, None, {})
    output.remove_if_unused(root)
    if root.parent == folder.reports and not any(root.iterdir()):
        disk.remove(root)
