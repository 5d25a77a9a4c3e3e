"""Where a study stands: each person's runs, the debriefings owed, and the balance of the cells."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ..stimuli.assignment import Cell, cells
from ..stimuli.basics import Task
from ..stimuli.errors import UserError
from .belief import cohort as belief
from .formats.dataset import load
from .formats.folder import StudyFolder, owed_debriefings, total_paid
from .formats.records import Person, RunRecord
from .formats.study import Study
from .judgement import cohort as judgement


@dataclass(frozen=True)
class Standing:
    participant: str
    cell: Cell
    state: str  # enrolled, no-show, withdrawn, excluded or pilot
    runs: dict[tuple[Task, int], RunRecord]
    person: Person | None = None

    @property
    def owed(self) -> list[Task]:
        return owed_debriefings(list(self.runs.values()))

    @property
    def paid(self) -> int | None:
        withdrawn = self.person.paid if self.person else None
        return total_paid(self.runs.values()) if withdrawn is None else withdrawn

    def progress(self, task: Task, visit: int) -> str:
        run = self.runs.get((task, visit))
        if run is None or run.status == "complete":
            return "complete" if run else ""
        how = (
            "ended"
            if run.status == "ended"
            else "planned stop"
            if run.sittings[-1].ending == "planned stop"
            else "partial"
        )
        return f"{how} ({run.trials_saved} of {run.planned_trials})"


@dataclass(frozen=True)
class Overview:
    folder: StudyFolder
    study: Study
    standings: list[Standing]  # people first, then pilots

    @property
    def slots(self) -> list[tuple[Task, int]]:
        planned: list[tuple[Task, int]] = [
            (task, visit) for visit in range(1, self.study.visits + 1) for task in self.study.tasks
        ]
        return list(dict.fromkeys([*planned, *(slot for standing in self.standings for slot in standing.runs)]))

    def pay(self, standing: Standing) -> str:
        return "" if standing.paid is None else self.study.payment.money(standing.paid)

    def balance(self) -> dict[Cell, tuple[int, int]]:
        """For each cell: how many hold a place in it, and how many of those have completed everything."""
        holding = [standing for standing in self.standings if standing.state == "enrolled"]
        done = Counter(one.cell for one in holding if all(one.progress(*slot) == "complete" for slot in self.slots))
        held = Counter(standing.cell for standing in holding)
        return {cell: (held[cell], done[cell]) for cell in dict.fromkeys([*cells(self.study.groups), *held])}

    def changes(self) -> list[str]:
        """Differences among the protocols of the real runs, and between those and today's files."""
        found, people = [], [one for one in self.standings if one.person]
        for slot in self.slots:
            found += self.folder.changes_since([one.runs[slot] for one in people if slot in one.runs])
        return list(dict.fromkeys(found))

    def flags(self) -> dict[str, list[str]]:
        """What a fit would flag, found without fitting."""
        flags: dict[str, list[str]] = defaultdict(list)
        if not any(run.trials_saved and one.state == "enrolled" for one in self.standings for run in one.runs.values()):
            return flags
        dataset = load([self.folder.root])
        for task, trials in dataset.trials.items():
            fitted = trials[~trials["session"].isin(judgement.NOT_FITTED)]
            for (visit, session), rows in fitted.groupby(["visit", "session"]):
                known = dataset.flags(task, int(str(visit)))
                cohort = (belief if task == "belief" else judgement).gather(rows, known)
                where = (
                    task + f" session {session}" * (task == "judgement") + f" visit {visit}" * (self.study.visits > 1)
                )
                for name, found in cohort.quality["flags"].items() if cohort else ():
                    flags[str(name)] += [f"{where}: {found}"] * bool(found)
        return flags


def overview(folder: StudyFolder) -> Overview:
    study = folder.settings()
    runs: dict[tuple[str, bool], dict[tuple[Task, int], RunRecord]] = defaultdict(dict)
    for run in folder.runs():
        runs[run.participant, run.pilot][run.task, run.visit] = run
    standings = []
    for person in folder.people().values():
        state = "excluded" if person.state == "enrolled" and study.exclusion(person.participant) else person.state
        standings.append(
            Standing(person.participant, person.cell, state, runs.pop((person.participant, False), {}), person)
        )
    for (participant, pilot), theirs in runs.items():
        first = next(iter(theirs.values()))
        if not pilot:
            raise UserError(f"{participant} has data, but {folder.person_file(participant)} is missing. Put it back.")
        standings.append(Standing(participant, Cell(first.group, first.win_side), "pilot", theirs))
    return Overview(folder, study, standings)
