"""IDs, and each person's place in the study's assignment."""

import contextlib
import re
import secrets
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from ...analysis.formats import disk
from ...analysis.formats.rows import SUMMARIES
from ...analysis.store import log
from ...analysis.store.folder import StudyFolder
from ...analysis.store.history import update_history
from ...analysis.store.locks import study_lock
from ...analysis.store.log import History, ReturnedPlace
from ...analysis.store.records import Details, Person, Regrouping, RunRecord
from ...analysis.store.settings import FILE_NAME, read_study, with_settings, without_exclusion
from ...analysis.store.snapshot import Snapshot, person_in, runs_of
from ...stimuli.assignment import next_place
from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.ids import Id
from ...stimuli.study import Study

# Windows forbids these file names, and our reader treats a summary's name as not being a participant.
_RESERVED = re.compile("|".join([r"con|prn|aux|nul|com\d|lpt\d", *SUMMARIES]), re.IGNORECASE)


def check_spelling(participant: str) -> None:
    """Refuse an ID that is not a valid file name on every system."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", participant) or _RESERVED.fullmatch(participant):
        raise UserError(
            f"{participant!r} cannot be an ID. Use up to 32 of A-Z, 0-9, _ and -, as in p007, and no names."
        )


def check_id(folder: StudyFolder, participant: str) -> None:
    """Refuse an ID that is invalid, or that differs from an existing one only in letter case."""
    check_spelling(participant)
    person = person_in(folder, participant)
    spellings = [run.participant for run in runs_of(folder, participant)]
    for known in [person.participant, *spellings] if person else spellings:
        if known != participant:
            raise UserError(
                f"The ID {participant} exists already, as {known}. Use that spelling for them, or choose another ID."
            )


def is_taken(folder: StudyFolder, participant: str) -> bool:
    """Whether the ID belongs to a pilot or a person, even one whose files are damaged or gone."""
    return folder.person_file(participant).exists() or bool(Snapshot(folder, Id(participant)).known)


def suggest_id(folder: StudyFolder) -> str:
    """The next free ID: one more than the highest number so far, in the lab's own style."""
    numbered = [path.stem for path in folder.participants.glob("*.json") if re.fullmatch(r"[\w-]*[0-9]", path.stem)]
    last = max(numbered, key=lambda name: int(_split(name)[1]), default="p000")
    person = Snapshot(folder, Id(last)).people.get(Id(last))
    prefix, digits = _split(person.participant if person else last)
    number = int(digits) + 1
    while is_taken(folder, suggestion := f"{prefix}{number:0{len(digits)}}"):
        number += 1
    return suggestion


def _split(participant: str) -> tuple[str, str]:
    prefix = participant.rstrip(string.digits)
    return prefix, participant[len(prefix) :]


def known_group(study: Study, group: str | None) -> str | None:
    """The group as study.toml spells it. One that it lacks is refused."""
    if group is None:
        return None
    spelled = {name.casefold(): name for name in study.groups}
    if group.strip().casefold() not in spelled:
        remedy = did_you_mean(group, study.groups) if study.groups else f"List the groups in {FILE_NAME} first."
        raise UserError(f"The study has no group '{group}'. {remedy}")
    return spelled[group.strip().casefold()]


def enrol(
    folder: StudyFolder, participant: str | None = None, group: str | None = None, details: Details | None = None
) -> Person:
    """Enrol someone new, or a no-show without runs who has come after all. Without an ID they get the next one."""
    study = folder.settings()
    group = known_group(study, group)
    _refuse_without_group(study, group)
    with study_lock(folder):
        participant = suggest_id(folder) if participant is None else participant
        check_id(folder, participant)
        before = person_in(folder, participant)
        if before and (before.state != "no-show" or real_runs(folder, participant)):
            raise UserError(f"The ID {participant} exists already. The next free one is {suggest_id(folder)}.")
        return _assign_place(
            folder, study, participant, group, (before.details if before else Details()).updated(details)
        )


def check_admission(folder: StudyFolder, study: Study, participant: str, group: str | None) -> None:
    """Refuse a real run if the person is excluded, withdrawn or a no-show, or the group is missing or wrong."""
    person = person_in(folder, participant)
    group = known_group(study, group)
    if person is None:
        _refuse_without_group(study, group)
    state = Snapshot(folder, Id(participant)).state(participant)
    if state == "excluded":
        raise UserError(f"{participant} is excluded in {FILE_NAME}. Undo that, or use another ID.")
    if state == "withdrawn":
        raise UserError(
            f"{participant} has withdrawn, and an ID is never used twice. The next is {suggest_id(folder)}."
        )
    if state == "no-show":
        raise UserError(f"{participant} was a no-show, so their place was freed. First: valencelab enrol {participant}")
    if person and group not in (None, person.group) and real_runs(folder, participant):
        raise UserError(
            f"{participant} has data in another group already. Leave out --group. To correct it, use "
            "`valencelab regroup`."
        )


def admit(folder: StudyFolder, study: Study, participant: str, group: str | None, details: Details | None) -> Person:
    """Admit an enrolled person to a real run, and save any new details or group."""
    with study_lock(folder):
        check_id(folder, participant)
        check_admission(folder, study, participant, group)
        person = Snapshot(folder, Id(participant)).people[Id(participant)]
        group = known_group(study, group)
        person.details = person.details.updated(details)
        if group not in (None, person.group):
            return _assign_place(folder, study, participant, group, person.details)
        return save_person(folder, person)


def mark_no_show(folder: StudyFolder, participant: str) -> None:
    """Mark someone who has no data as a no-show, which frees their place."""
    with changing(folder, participant) as person:
        if any(run.trials_saved or run.open_trial or run.answers for run in real_runs(folder, participant)):
            raise UserError(f"{participant} has data, so they did come. To leave them out, exclude or withdraw them.")
        person.state = "no-show"
        person.since = date.today()


def add_details(folder: StudyFolder, participant: str, details: Details) -> None:
    """Keep what is given of their age, sex and handedness, and add any notes."""
    with changing(folder, participant) as person:
        person.details = person.details.updated(details)


def regroup(folder: StudyFolder, participant: str, group: str, reason: str) -> Person:
    """Correct a person's group. Their finished runs are not rewritten, but are read as the new group's."""
    study = read_study(folder.root)
    new = known_group(study, group) or ""
    if not reason.strip():
        raise UserError("Give the reason for the change: the report states it.")
    with changing(folder, participant) as person:
        if new == person.group:
            raise UserError(f"{participant} is in that group already.")
        person.regrouped.append(Regrouping(day=date.today(), before=person.group, reason=reason.strip()))
        person.group = new
    return person


def exclude(folder: StudyFolder, participant: str, reason: str) -> None:
    """List the person under [excluded] in study.toml. This works whatever state their files are in."""
    check_spelling(participant)
    if not is_taken(folder, participant):
        raise UserError(
            f"{participant} is not enrolled in {folder.root}. Someone who is only in a simulated or another program's "
            "file needs a line under [excluded] in study.toml. To see who is enrolled, run: valencelab status"
        )
    if read_study(folder.root).exclusion(participant):
        raise UserError(f"{participant} is excluded already. To undo that: valencelab exclude {participant} --undo")
    change_settings(folder, {f"excluded.{participant}": reason})


def undo_exclusion(folder: StudyFolder, participant: str) -> None:
    """Restore an excluded person. If their place was assigned again, a later one in the same cell is skipped."""
    if not read_study(folder.root).exclusion(participant):
        raise UserError(f"{participant} is not excluded. To see who is, run: valencelab status")
    with study_lock(folder):
        disk.replace_file(folder.settings_file.resolve(), without_exclusion(folder.root, Id(participant)))
    update_history(Snapshot(folder))


def change_settings(folder: StudyFolder, values: Mapping[str, object]) -> None:
    """Set these in study.toml, by their dotted names. If that would not be a valid file, nothing changes."""
    with study_lock(folder):
        disk.replace_file(folder.settings_file.resolve(), with_settings(folder.root, values))
    update_history(Snapshot(folder))


def note_done(folder: StudyFolder, participant: str, keys: Sequence[str]) -> None:
    """Remember that the assistant has done the steps with these keys."""
    with changing(folder, participant, even_withdrawn=True) as person:
        person.done = list(dict.fromkeys([*person.done, *keys]))


def note_payment(folder: StudyFolder, participant: str) -> int:
    """Record that all of the person's earnings so far are paid. Returns the amount newly paid."""
    from ...analysis.lab.status import status_of  # it needs pandas

    with changing(folder, participant, even_withdrawn=True) as person:
        before = person.handed_over
        person.handed_over = max(status_of(folder, participant).earned or 0, before)
    return person.handed_over - before


def real_runs(folder: StudyFolder, participant: str) -> list[RunRecord]:
    return [run for run in runs_of(folder, participant) if not run.pilot]


def save_person(folder: StudyFolder, person: Person) -> Person:
    disk.save_json(folder.person_file(person.participant), person)
    return person


@contextlib.contextmanager
def changing(folder: StudyFolder, participant: str, even_withdrawn: bool = False) -> Iterator[Person]:
    """Yield an enrolled person's record under the study's lock, and save it afterwards unless there is an error."""
    read_study(folder.root)
    with study_lock(folder):
        check_id(folder, participant)
        person = person_in(folder, participant)
        if person is None or (person.state == "withdrawn" and not even_withdrawn):
            raise UserError(f"{participant} is not enrolled in {folder.root}. To see who is, run: valencelab status")
        yield person
        save_person(folder, person)


def _assign_place(folder: StudyFolder, study: Study, participant: str, group: str | None, details: Details) -> Person:
    """Assign the next place, and save the person. Places freed since the last enrolment go into a later block.

    So an exclusion has no bearing on the next person's place, and yet the balance returns.
    """
    snapshot = Snapshot(folder)
    people = snapshot.people
    others = [person for name, person in people.items() if name != Id(participant)]
    held = Counter(person.cell for person in others if snapshot.state(person.id) == "enrolled")
    used = held | Counter(person.dealt_cell for person in others)
    given_back = used - held
    returned = []
    for one in snapshot.history.returned:
        if given_back[one.cell]:  # or else the exclusion was undone, or two computers logged it
            given_back[one.cell] -= 1
            returned.append((one.block, one.cell))
    block, cell = next_place(study.cells, study.seed, used.elements(), group, returned)

    newly_returned = []
    for back in (one for one in given_back.elements() if one in study.cells):
        if study.assignment == "given":  # each group goes through the blocks at its own pace
            block, _ = next_place(study.cells, study.seed, used.elements(), back.group, returned)
        newly_returned.append(ReturnedPlace(at=log.now(), cell=back, block=block + 1))
    before = people.get(Id(participant))
    person = Person(
        participant=participant,
        key=before.key if before else secrets.token_hex(8),
        since=date.today(),
        **cell._asdict(),
        group_overridden=bool(group) and study.assignment == "random",
        reassigned=before.reassigned if before else [],
        details=details,
    )
    save_person(folder, person)
    log.append(folder, f"enrolled_{person.id}", History(enrolled=[person.id]))
    if newly_returned:
        log.append(folder, "returned", History(returned=newly_returned))
    return person


def _refuse_without_group(study: Study, group: str | None) -> None:
    if study.assignment == "given" and group is None:
        raise UserError(
            f"This study does not randomise its groups. Add --group, with one of: {', '.join(study.groups)}."
        )
