"""Moving a run to the right ID, or discarding it. Either way its files are kept as they were, in data/set-aside."""

import contextlib
import secrets
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ...analysis.formats import disk
from ...analysis.formats.files import read_bytes
from ...analysis.store import log
from ...analysis.store.checksums import sha256
from ...analysis.store.folder import RUN_NAME, StudyFolder, named_owner
from ...analysis.store.history import note_name_taken
from ...analysis.store.locks import person_lock, study_lock
from ...analysis.store.log import History, MovedRun
from ...analysis.store.manifest import read_outputs
from ...analysis.store.migrations import read_record
from ...analysis.store.records import Person, Reassignment, Regrouping, RunRecord, run_stem
from ...analysis.store.snapshot import Snapshot
from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from . import enrolment
from .recording import Recording
from .withdrawal import delete_outputs


class RunFiles(NamedTuple):
    """A run, with its two files under whatever names a synced folder has given them."""

    run: RunRecord
    record: Path
    trials: Path


def runs_under(folder: StudyFolder, participant: str) -> list[RunFiles]:
    """Every real run filed under this ID, including conflicting copies that are different runs."""
    paths = folder.files(participant)
    by_checksum = {sha256(read_bytes(path)): path for path in paths if path.suffix == ".csv"}
    found: dict[str, RunFiles] = {}
    for path in (path for path in paths if path.suffix == ".json"):
        with contextlib.suppress(UserError, IndexError):  # `status` tells of a damaged one
            run = read_record(path)
            trials = by_checksum.get(run.checksums.file if run.checksums else "", path.with_suffix(".csv"))
            if not run.pilot and (run.key not in found or run.trials_saved > found[run.key].run.trials_saved):
                found[run.key] = RunFiles(run, path, trials)
    return list(found.values())


def reassign(path: Path, to: str | None, reason: str) -> str:
    """Move the run that has this file to the ID `to` or, without one, discard it. Returns what to tell the user."""
    folder = StudyFolder.holding(path) if path.is_file() else None
    if folder is None or not named_owner(path):
        raise UserError(f"{path} is not a run's file in a study's data folder. Name one, as data/p1_belief_visit1.csv.")
    if not reason.strip():
        raise UserError("Say why the run is moved or discarded: the report states it.")
    owner = named_owner(path)
    if to is not None:
        enrolment.check_spelling(to)
    with contextlib.ExitStack() as locks:
        for name in {owner, Id(to or owner)}:
            locks.enter_context(person_lock(folder, name))
        locks.enter_context(study_lock(folder))
        files = next(
            (one for one in runs_under(folder, owner) if path.name in (one.record.name, one.trials.name)), None
        )
        if files is None:
            raise UserError(f"{path} is a pilot's, or has no record that can be read. Only real runs are reassigned.")
        _reassign(folder, files, to, reason.strip())
    run = files.run
    told = [f"The run is now {to}'s." if to else "The run is discarded, and its task can be started again."]
    told.append(f"Its original files are in {folder.set_aside / run.key}. Fit and export the study again.")
    if not to and run.trials_saved:
        told.append("Whoever did it may still be owed a debriefing and payment for it.")
    if to and Id(to) != owner and folder.covariates.exists():
        told.append(f"See that the rows of {run.participant} and {to} in {folder.covariates.name} are the right ones.")
    if to and not runs_under(folder, owner):
        told.append(f"{run.participant} has no run now. If nobody uses that ID, mark it as a no-show.")
    return " ".join(told)


def _reassign(folder: StudyFolder, files: RunFiles, to: str | None, reason: str) -> None:
    """Move or discard the run, in an order such that a crash loses nothing, counts nothing twice and allows a retry."""
    run = files.run
    snapshot = Snapshot(folder, run.id)
    if run.id in snapshot.withdrawn and (run.id not in snapshot.shared_ids or run.key in snapshot.every_key_of(run.id)):
        raise UserError(f"{run.participant} has withdrawn, so this run is to be deleted. Withdraw them again.")
    if run.seal != run.current_seal and run.seal:
        raise UserError(f"{files.record} has been changed since the run wrote it. Restore it from a backup.")
    holder = snapshot.owners_of_moved.get(run.key) or run.id
    if holder not in (run.id, Id(to or "")) and any(one.run.key == run.key for one in runs_under(folder, holder)):
        raise UserError(f"{files.trials} is a copy of a run that is {holder}'s now, and is ignored. Reassign that one.")
    changes_hands = Id(to or run.id) != run.id
    if changes_hands and snapshot.study.exclusion(run.id):
        raise UserError(
            f"{run.participant} is excluded, and the run would count again under another ID. Undo the exclusion, move "
            "the run, and then exclude whoever was meant."
        )
    theirs, their_file = _owner_of(snapshot, files)
    enrolment_moves = their_file is not None and changes_hands
    person = _recipient(folder, files, to, theirs, enrolment_moves) if to else theirs
    # If the old ID has no other run, its payments and debriefings were for this one, and move with it.
    settles = changes_hands and not enrolment_moves and len(runs_under(folder, run.id)) == 1
    if settles:
        person.handed_over += theirs.handed_over
        person.debriefings += theirs.debriefings
    moved = run.model_copy(deep=True, update={"participant": person.participant, "enrolment": person.key})
    if moved.open_trial:
        moved.open_trial["participant"] = person.participant
    recording = Recording(folder, moved, (files.trials, run)) if to else None

    originals = [path for path in (files.trials, files.record) if path.exists()]
    for path in originals:
        disk.replace_file(folder.set_aside / run.key / f"{run.stem}{path.suffix}", read_bytes(path))
    disk.replace_file(folder.set_aside / run.key / "reason.txt", reason.encode())
    other_group = run.group if to and run.group != person.group else ""
    change = Reassignment(day=date.today(), run=run.stem, discarded=not to, reason=reason, group=other_group)
    person.reassigned = [*(one for one in person.reassigned if one != change), change]
    person.runs = sorted({*person.runs, *([moved.stem] if to else [])})
    disk.save_json(their_file if their_file and not to else folder.person_file(person.participant), person)
    if settles and theirs.id in snapshot.people:
        enrolment.save_person(folder, theirs.model_copy(update={"handed_over": 0, "debriefings": []}))
    entry = MovedRun(at=log.now(), key=run.key, stem=run.stem, owner=run.participant, to=to or "")
    entry.enrolment = theirs.key if enrolment_moves else ""
    log.append(folder, "reassigned", History(moved=[entry], enrolled=[person.id]))
    if recording:
        recording.save()
        note_name_taken(snapshot, moved)
    kept = (folder.trials_file(moved), folder.record_file(moved)) if to else ()
    for path in [*originals, *([their_file] if their_file and enrolment_moves else [])]:
        if path not in kept:
            disk.remove(path)
    _restore_file_names(folder, run)
    if outputs := read_outputs(folder.reports / run.stem):
        delete_outputs(folder, folder.reports / run.stem, outputs)


def _owner_of(snapshot: Snapshot, files: RunFiles) -> tuple[Person, Path | None]:
    """The record of the person who did the run, and its path only if two people share the ID."""
    run = files.run
    holders = snapshot.person_files.records
    if not holders:
        return Person(participant=run.participant, since=date.today(), **run.cell._asdict()), None
    is_a_copy = not RUN_NAME.fullmatch(files.record.stem)
    path, person = max(
        holders,
        key=lambda one: (
            one[1].key == run.enrolment,
            one[1].cell[:2] == run.cell[:2],
            is_a_copy != (one[0].stem == run.id),
        ),
    )
    if any(other.key != person.key or (not other.key and other != person) for _, other in holders):
        return person, path
    return snapshot.people[run.id], None


def _recipient(folder: StudyFolder, files: RunFiles, to: str, theirs: Person, enrolment_moves: bool) -> Person:
    """The record of the person who gets the run. If it is their first, they get the place that it really had."""
    run = files.run
    snapshot = Snapshot(folder, Id(to))
    if Id(to) in snapshot.withdrawn:
        raise UserError(f"{to} has withdrawn. Discard the run, and then withdraw its present ID; or use another ID.")
    others = [one.run for one in runs_under(folder, to) if one.run.key != run.key]
    if any(other.stem == run_stem(other.participant, run.task, run.visit, False) for other in others):
        raise UserError(f"{to} has a {run.task} run of visit {run.visit} already. Move or discard that one first.")
    person = snapshot.people.get(Id(to))
    if person and person.participant != to:
        raise UserError(f"The ID {to} exists already, as {person.participant}. Use that spelling, or choose another.")
    if person and others and run.condition != person.cell.condition(run.visit):
        raise UserError(
            f"The run had another condition than {to}'s order gives at visit {run.visit}, so it does not fit with "
            "their other runs. Discard it, or move it to a new ID."
        )
    if person is None and enrolment_moves:
        return theirs.model_copy(update={"participant": to, "runs": []})
    # If the run's group was corrected, the correction moves with the run.
    group = (
        theirs.group if run.group in (change.before for change in theirs.regrouped) and run.id != Id(to) else run.group
    )
    if person is None:
        person = Person(
            participant=to, key=secrets.token_hex(8), since=date.today(), group=group, win_side=run.win_side
        )
        person.order = theirs.order
    elif enrolment_moves:
        person.details = theirs.details.updated(person.details)
        person.handed_over += theirs.handed_over
    if not others:
        person.first_cell = person.dealt_cell
        person.state, person.win_side = "enrolled", run.win_side
        orders = [theirs.order, *(cell.order for cell in snapshot.study.cells)]
        fitting = [one for one in orders if run.cell._replace(order=one).condition(run.visit) == run.condition]
        person.order = next(iter(fitting), theirs.order)
        if person.group != group and snapshot.study.assignment == "random":
            person.regrouped.append(Regrouping(day=date.today(), before=person.group, reason="to that of their run"))
            person.group = group
    return person


def _restore_file_names(folder: StudyFolder, gone: RunRecord) -> None:
    """Rename the remaining files of an ID that two people shared, since they may be named as conflicting copies."""
    renames = {path: folder.person_file(gone.id) for path, _ in Snapshot(folder, gone.id).person_files.records[:1]}
    for run, record, trials in runs_under(folder, gone.id):
        renames |= {record: folder.record_file(run), trials: folder.trials_file(run)}
    for path, own in renames.items():
        if path.exists() and not own.exists():
            disk.move(path, own)
