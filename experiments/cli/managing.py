"""The commands that look after a study and its people."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...stimuli.errors import UserError
from ...stimuli.tasks import TASK_NAMES
from . import advice, shared
from .shared import HERE, Age, Group, Hand, Id, Notes, Sex, StudyDir, say

if TYPE_CHECKING:
    from ...stimuli.assignment import Cell

app = typer.Typer()
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. No names.")]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    groups: Annotated[str, typer.Option(help="Separated by commas, as pleasant,unpleasant.")] = "",
    assignment: Annotated[
        Literal["random", "given"] | None,
        typer.Option(case_sensitive=False, help="Whether groups are randomised, or people belong to them already."),
    ] = None,
    visits: Annotated[int | None, typer.Option(min=1, help="By default 1, or one for each condition.")] = None,
    conditions: Annotated[str, typer.Option(help="For a crossover, as drug,placebo.")] = "",
    contrast: Annotated[str, typer.Option(metavar="C", help="The study's question, as group:visit.")] = "",
    tasks: Annotated[str, typer.Option(help="Separated by commas; by default all.")] = "",
    preset: Annotated[
        Literal["paper", "classic", "crossed"],
        typer.Option(
            case_sensitive=False,
            help="paper: the two papers' procedures. classic: the belief task of Sharot et al. (2011). crossed: "
            "adverse and positive events, and WIN on both sides.",
        ),
    ] = "paper",
    language: Annotated[str, typer.Option(help="en, de, or one that you will translate into.")] = "en",
) -> None:
    """Make a study folder with a commented study.toml."""
    from ...stimuli.study import PRESETS, advice_on
    from ..study.creation import create_study

    if _listed(groups) and assignment is None:
        question = (
            "Are people assigned to these groups at random, or do they belong to them already, as with a diagnosis"
        )
        if not sys.stdin.isatty():
            raise UserError(f"{question}? Add --assignment random or --assignment given.")
        assignment = _choose(question, ["random", "given"])  # type: ignore
    if not contrast and _listed(groups) and assignment == "random" and (visits or 1) > 1 and not conditions:
        contrast = "group:visit"
        say("The study will ask whether the groups change differently. Set contrast in study.toml to ask otherwise.")
    made = create_study(
        folder,
        **PRESETS[preset],
        groups=_listed(groups),
        assignment=assignment or "random",
        visits=visits or len(_listed(conditions)) or 1,
        conditions=_listed(conditions),
        tasks=_listed(tasks) or TASK_NAMES,
        primary={"contrast": contrast},
        language=language,
    )
    print(f"Made {folder / 'study.toml'}. Read it through before the first participant.")
    for paragraph in advice_on(made.settings()):
        say(paragraph)


@app.command()
def texts(study: StudyDir = HERE) -> None:
    """Copy the texts and the event list into the study, to edit or translate."""
    from ...analysis.store.folder import StudyFolder
    from ..study.creation import copy_texts

    print(
        "The study's texts are in these files. Any ours.toml is only there to compare with.",
        *copy_texts(StudyFolder(study)),
        sep="\n",
    )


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
    """Give someone an ID, and assign their group, WIN side and order, before they arrive."""
    from ...analysis.store.folder import StudyFolder
    from ..study import enrolment

    folder = StudyFolder(study)
    settings = folder.settings()
    if settings.assignment == "given" and group is None and sys.stdin.isatty():
        group = _choose("Which group does this person belong to", list(settings.groups))
    person = enrolment.enrol(folder, participant, group, shared.details(age, sex, handedness, notes))
    print(f"{person.participant}: {person.place(settings, settings.blind) or 'enrolled'}.")


@app.command()
def regroup(
    participant: Id, group: Annotated[str, typer.Argument(metavar="GROUP")], reason: Reason, study: StudyDir = HERE
) -> None:
    """Correct someone's group. The report states the change."""
    from ...analysis.store.folder import StudyFolder
    from ..study import enrolment

    folder = StudyFolder(study)
    print(f"{participant}: {enrolment.regroup(folder, participant, group, reason).place(folder.settings())}.")


@app.command()
def reassign(
    run_file: Annotated[Path, typer.Argument(metavar="RUN_FILE", help="A run's CSV, in the study's data folder.")],
    reason: Reason,
    to: Annotated[str | None, typer.Option(metavar="ID", help="Whose run it is. The ID can be a new one.")] = None,
    discard: Annotated[bool, typer.Option("--discard", help="Set it aside, so that it can be started again.")] = False,
) -> None:
    """Move a run to the right ID, or discard it. The report states the change."""
    from ..study import reassignment

    if discard == (to is not None):
        raise UserError("Give either --to and an ID, or --discard.")
    say(reassignment.reassign(run_file, to, reason))


@app.command()
def exclude(
    participant: Id,
    reason: Reason = "",
    study: StudyDir = HERE,
    undo: Annotated[bool, typer.Option("--undo", help="Take them back into the study.")] = False,
) -> None:
    """Leave someone out of every fit, and free their place for a later participant. Their data stay."""
    from ...analysis.store.folder import StudyFolder
    from ..study import enrolment

    if undo:
        enrolment.undo_exclusion(StudyFolder(study), participant)
        print(f"{participant} is no longer excluded.")
    elif reason.strip():
        enrolment.exclude(StudyFolder(study), participant, reason)
        print(f"{participant} is listed under [excluded] in study.toml.")
    else:
        raise UserError("Say why, with --reason. The report states it.")


@app.command()
def done(
    participant: Id,
    step: Annotated[Literal["alert", "talk", "details", "debrief"], typer.Argument(case_sensitive=False)],
    study: StudyDir = HERE,
) -> None:
    """Record a step that you did by hand, such as acting on an alert. `status` names the steps."""
    from ...analysis.lab.status import status_of
    from ...analysis.store.folder import StudyFolder
    from ..study import enrolment

    folder = StudyFolder(study)
    keys = [one.key for one in status_of(folder, participant).steps if one.kind == step and one.key]
    if not keys:
        raise UserError(f"{participant} has no such step to do by hand. See what is left with: valencelab status")
    enrolment.note_done(folder, participant, keys)
    advice.say_what_is_next(status_of(folder, participant))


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
    from ...analysis.store.folder import StudyFolder
    from ..study import enrolment

    if (details := shared.details(age, sex, handedness, [text] if text else None)) is None:
        raise UserError("Give a note, --age, --sex or --handedness.")
    enrolment.add_details(StudyFolder(study), participant, details)
    print(f"Recorded for {participant}.")


@app.command()
def no_show(participant: Id, study: StudyDir = HERE) -> None:
    """Record that someone did not come, and free their place for a later participant."""
    from ...analysis.store.folder import StudyFolder
    from ..study import enrolment

    enrolment.mark_no_show(StudyFolder(study), participant)
    print(f"{participant} is a no-show. Their place will go to a later participant.")


@app.command()
def status(study: StudyDir = HERE) -> None:
    """Show each person's progress and next step, and any problems with the study's files."""
    from ...analysis.lab.status import overview
    from ...analysis.rendering.templates import sentences
    from ...analysis.store.folder import StudyFolder

    whole_study = overview(StudyFolder(study))
    problems, verdicts = whole_study.inspect()
    doubts = defaultdict(list)
    for session, verdict in verdicts.items():
        if verdict.grade != "usable":
            doubts[session.participant].append(
                sentences("report/quality").in_status(session, verdict, whole_study.study)
            )
    slots = whole_study.slots
    blind = whole_study.study.blind

    def cell(of: "Cell") -> tuple[str, str, str]:
        side = of.win_side if whole_study.study.applies("win_side") else ""
        if blind:  # the assistant must not learn the group or the order
            return "", side, ""
        return of.group, side, ", ".join(of.order)

    headings = [f"{task} {visit}" if whole_study.study.visits > 1 else task for task, visit in slots]
    rows = [
        [one.participant, one.state, *cell(one.cell), *(one.progress(*slot) for slot in slots), whole_study.pay(one)]
        for one in whole_study.statuses
    ]
    if rows:
        _table(["ID", "State", "Group", "WIN side", "Order", *headings, "Pay"], rows)
    else:
        print("Nobody is enrolled yet.\n")
    if not blind:
        balance = [[*place, str(held), str(done)] for place, (held, done) in whole_study.balance(cell).items()]
        _table(["Group", "WIN side", "Order", "Enrolled", "Complete"], balance)
    if towards_the_plan := whole_study.towards_the_plan(verdicts):
        print(f"{towards_the_plan}\n")
    for one in whole_study.statuses:
        lines = [f"is owed a debriefing: {', '.join(one.owed)}"] if one.owed else []
        if one.person:
            step = one.next_step
            if step and step.kind not in ("enrol", "alert"):
                lines.append(f"next: {advice.what_to_do(one, step)}")
            lines += doubts[one.participant]
            lines += [f"has the note: {text}" for text in one.person.details.notes]
        if one.state == "excluded":
            lines.append(f"is excluded: {whole_study.study.exclusion(one.participant)}")
        for line in lines:
            say(f"{one.participant} {line}", "- ")
    for path in whole_study.snapshot.ignored:
        say(f"{path} is a copy, or holds no answers, and is ignored.", "- ")
    for problem in problems:
        say(problem.text, "! ")
    for one in whole_study.statuses:
        advice.say_alerts(one)


@app.command()
def payments(
    study: StudyDir = HERE,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write payments.csv there.")] = None,
    paid: Annotated[str | None, typer.Option(metavar="ID", help="Record that this person has had their money.")] = None,
) -> None:
    """List what each person earned, for the accounts. It is never part of an export."""
    from ...analysis.formats.writing import csv_text
    from ...analysis.lab.export import payments
    from ...analysis.store.folder import StudyFolder
    from ...analysis.store.output import PAYMENTS, OutputFolder
    from ...analysis.store.snapshot import Snapshot
    from ..study import enrolment

    folder = StudyFolder(study)
    if paid:
        print(f"Recorded: {folder.settings().payment.money(enrolment.note_payment(folder, paid))} to {paid}.")
    elif out:
        output = OutputFolder(out, PAYMENTS, front="payments.csv")
        output.table("payments", payments(study))
        snapshot = Snapshot(folder)
        output.made_from({snapshot: snapshot.people.keys() - snapshot.withdrawn})
        output.save()
        print(f"Wrote {out / 'payments.csv'}")
    else:
        earned = payments(study)
        print(csv_text(earned) if len(earned) else "Nobody has earned anything yet. Pilot runs are not paid.\n", end="")


@app.command()
def withdraw(
    participant: Id,
    study: StudyDir = HERE,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    dealt_with: Annotated[
        bool, typer.Option("--dealt-with", help="Afterwards: record that you have dealt with the remaining files.")
    ] = False,
) -> None:
    """Delete someone's answers from everything that we wrote, at their request."""
    from ...analysis.store.folder import StudyFolder
    from ..study import withdrawal

    folder = StudyFolder(study)
    if dealt_with:
        print("Recorded as dealt with:", *(withdrawal.note_dealt_with(folder, participant) or ["nothing"]), sep="\n  ")
        return
    print(withdrawal.describe(folder, participant))
    if not yes and not typer.confirm("Only the ID, date, cell and amount paid are kept. Delete for good?"):
        raise UserError("Nothing was deleted.")
    print(withdrawal.withdraw(folder, participant))


def _listed(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()]


def _choose(question: str, answers: list[str]) -> str:
    spelled = {answer.casefold(): answer for answer in answers}
    while (typed := typer.prompt(f"{question} ({' or '.join(answers)})").strip().casefold()) not in spelled:
        print("Please type one of those.")
    return spelled[typed]


def _table(headings: list[str], rows: list[list[str]]) -> None:
    """Print a table, leaving out any empty column."""
    used = [index for index in range(len(headings)) if any(row[index] for row in rows)]
    widths = {index: max(len(row[index]) for row in (headings, *rows)) for index in used}
    for row in (headings, *rows):
        print("  ".join(row[index].ljust(width) for index, width in widths.items()).rstrip())
    print()
