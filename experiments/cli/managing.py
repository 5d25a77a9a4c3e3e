"""The commands that look after a study and its people."""

from pathlib import Path
from typing import Annotated

import typer

from ...stimuli.errors import UserError
from . import shared
from .shared import HERE, Age, Group, Hand, Id, Notes, Sex, StudyDir, say

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    groups: Annotated[str, typer.Option(help="Separated by commas, as pleasant,unpleasant.")] = "",
    language: Annotated[str, typer.Option(help="en, de, or one that you will translate into.")] = "en",
) -> None:
    """Make a study folder with a commented study.toml."""
    from ..study.creation import create_study

    create_study(folder, groups=[group.strip() for group in groups.split(",") if group.strip()], language=language)
    print(f"Made {folder / 'study.toml'}. Read it through before the first participant.")


@app.command()
def texts(study: StudyDir = HERE) -> None:
    """Copy the texts and the event list into the study, to edit or translate."""
    from ...analysis.formats.folder import StudyFolder
    from ..study.creation import copy_texts

    print("The study now uses these files:", *copy_texts(StudyFolder(study)), sep="\n")


@app.command()
def enrol(
    participant: Annotated[str | None, typer.Argument(metavar="[ID]", help="By default the next one.")] = None,
    study: StudyDir = HERE,
    group: Group = None,
    age: Age = None,
    sex: Sex = None,
    handedness: Hand = None,
    notes: Notes = None,
) -> None:
    """Give someone an ID and a place before they arrive."""
    from ...analysis.formats.folder import StudyFolder
    from ..study import enrolment

    print(
        enrolment.enrol(StudyFolder(study), participant, group, shared.details(age, sex, handedness, notes)).described
    )


@app.command()
def note(
    participant: Id,
    text: Annotated[str | None, typer.Argument(help="No names.")] = None,
    study: StudyDir = HERE,
    age: Age = None,
    sex: Sex = None,
    handedness: Hand = None,
) -> None:
    """Record a note, or someone's age, sex or handedness."""
    from ...analysis.formats.folder import StudyFolder
    from ..study import enrolment

    if (details := shared.details(age, sex, handedness, [text] if text else None)) is None:
        raise UserError("Give a note, --age, --sex or --handedness.")
    enrolment.add_details(StudyFolder(study), participant, details)
    print(f"Recorded for {participant}.")


@app.command()
def no_show(participant: Id, study: StudyDir = HERE) -> None:
    """Give back the place of someone who did not come."""
    from ...analysis.formats.folder import StudyFolder
    from ..study import enrolment

    enrolment.mark_no_show(StudyFolder(study), participant)
    print(f"{participant} is a no-show. The next person gets their place.")


@app.command()
def status(study: StudyDir = HERE) -> None:
    """Who is complete, partial, flagged or owed a debriefing."""
    from ...analysis.formats.folder import StudyFolder
    from ...analysis.status import overview

    found = overview(StudyFolder(study))
    slots = [task + f" {visit}" * (found.study.visits > 1) for task, visit in found.slots]
    rows = [["ID", "State", "Group", "WIN side", *slots, "Pay"]]
    for one in found.standings:
        rows.append(
            [one.participant, one.state, *one.cell, *(one.progress(*slot) for slot in found.slots), found.pay(one)]
        )
    _table(rows) if found.standings else print("Nobody is enrolled yet.\n")
    _table(
        [
            ["Group", "WIN side", "Places held", "Complete"],
            *([*cell, *map(str, counts)] for cell, counts in found.balance().items()),
        ]
    )
    flags = found.flags()
    for one in found.standings:
        lines = [f"is owed a debriefing: {', '.join(one.owed)}"] * bool(one.owed)
        if one.person:
            lines += [f"is flagged in {flag}" for flag in flags.get(one.participant, [])]
            lines += [f"is excluded: {found.study.exclusion(one.participant)}"] * (one.state == "excluded")
            lines += [f"has the note: {text}" for text in one.person.details.notes]
        for line in lines:
            say(f"{one.participant} {line}", "- ")
    for change in found.changes():
        say(change, "! ")


@app.command()
def withdraw(
    participant: Id,
    study: StudyDir = HERE,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Delete someone's answers and reports, at their request."""
    from ...analysis.formats.folder import StudyFolder, owed_debriefings
    from ..study import withdrawal

    folder = StudyFolder(study)
    found = withdrawal.plan(folder, participant)
    print(
        f"This deletes {participant}'s details and notes, and:",
        *found.files,
        *(f"the fit in {path}" for path in found.own_fits),
        sep="\n  ",
    )
    if owed_debriefings(found.runs):
        say(f"{participant} is still owed a debriefing, and nothing will remind you afterwards.", "! ")
    if not yes and not typer.confirm("Only the ID, date, cell and amount paid are kept. Delete for good?"):
        raise UserError("Nothing was deleted.")
    done = withdrawal.withdraw(folder, participant)
    print(f"{participant} is withdrawn. Remember your backups.")
    if done.to_remake:
        print(
            "These fits and exports may still hold their answers. Make each again, or delete it:",
            *done.to_remake,
            sep="\n  ",
        )
    if folder.settings().exclusion(participant):
        print("study.toml still gives a reason for excluding them. Remove that line.")


def _table(rows: list[list[str]]) -> None:
    widths = {
        index: max(len(row[index]) for row in rows)
        for index in range(len(rows[0]))
        if any(row[index] for row in rows[1:])
    }
    print(
        *("  ".join(row[index].ljust(width) for index, width in widths.items()).rstrip() for row in rows), "", sep="\n"
    )
