"""Whose trials count, and in which group, by the records of the studies that a command has named."""

from ...stimuli.ids import Id
from ..store.snapshot import Snapshot
from .naming import Named

EXCLUDED = "study.excluded"
WITHDREW = "study.withdrew"


class Membership:
    """Decides who counts. A `home` is the study that holds someone's run, or None for a file outside any study."""

    def __init__(self, named: Named, keep_excluded: bool) -> None:
        self._named = named
        self._keep_excluded = keep_excluded
        self.excluded: dict[str, str] = {}  # the reason of each who has been met so far, by their label

    def left_out(self, participant: str, home: Snapshot | None) -> tuple[str, str]:
        """The code of the reason for leaving this person out, or "" if they count; and their label in the account."""
        for study in self._studies_over(participant, home):
            state = study.state(participant)
            if state == "withdrawn":
                return WITHDREW, ""
            if state == "excluded":
                label = self.note_exclusion(participant, study)
                return ("" if self._keep_excluded else EXCLUDED), label
        return "", participant

    def note_exclusion(self, participant: str, study: Snapshot) -> str:
        """Add the person to `excluded`, and return their label. It names the folder, if several studies have the ID."""
        having = [one for one in self._named.snapshots if Id(participant) in one.known]
        label = f"{participant} ({study.folder.root.name})" if len(having) > 1 else participant
        self.excluded[label] = study.study.exclusion(participant)
        return label

    def group_now(self, participant: str, group: str, home: Snapshot | None) -> str:
        """The group of someone whose trials say `group`, after any correction."""
        for study in self._studies_over(participant, home):
            person = study.people.get(Id(participant))
            if person and group.casefold() in map(str.casefold, person.groups):
                return person.group
        return group

    def _studies_over(self, participant: str, home: Snapshot | None) -> list[Snapshot]:
        """The studies whose records apply to someone. Another study's person of the same ID is someone else."""
        given_study = self._named.given_study
        if home is None:
            return [given_study] if given_study else self._named.snapshots
        return [home, given_study] if given_study and Id(participant) not in given_study.known else [home]
