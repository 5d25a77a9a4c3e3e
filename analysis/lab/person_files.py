"""Every place that holds something of one person: what a withdrawal removes, and what it must leave and name.

A file is removed only if we wrote it, and its checksums show that nobody has changed it. Any other is the user's.
"""

import contextlib
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ..formats import disk
from ..formats.files import edited, read_bytes
from ..formats.options import quoted
from ..formats.tables import read_table, without_rows
from ..formats.trials import known_names
from ..loading.covariates import KEY, whose_rows
from ..loading.verification import columns_of, verified_table
from ..store import format1
from ..store.copies import is_earlier_state
from ..store.folder import RUN_NAME, StudyFolder, named_owner
from ..store.log import ANYONE_EARLIER, Place
from ..store.manifest import PLAIN_LIST, Output, has_outputs, read_outputs
from ..store.migrations import read_json, read_record
from ..store.output import PAYMENTS, STUDY, UNFINISHED
from ..store.records import Person, RunRecord
from ..store.settings import without_exclusion
from ..store.snapshot import Snapshot, owner_of

_MOST_NAMED = 10  # in one folder
_DRAFT = re.compile(rf"\.{RUN_NAME.pattern}\.(csv|json|\d+\.txt)\.tmp")
_SET_ASIDE = re.compile(rf"{RUN_NAME.pattern}\.\d+\.txt")
_MAY_HOLD = "is yours, or is not as we wrote it. See whether it holds their data"


@dataclass(frozen=True)
class PersonFiles:
    """The files and outputs that hold one person's data, sorted by what a withdrawal does with them."""

    keys: set[str]  # the keys by which outputs name the person
    deleted: list[Path] = field(default_factory=list)  # in this order, so that a record outlasts the CSV it vouches for
    edits: dict[Path, bytes] = field(default_factory=dict)  # what the study's shared files hold without the person
    outputs: dict[Path, list[Output]] = field(default_factory=dict)  # outputs to delete whole, by folder
    searched: list[Place] = field(default_factory=list)  # the logged outputs that could be looked through
    left: dict[Path, str] = field(default_factory=dict)  # what we cannot clean or cannot tell, each with the reason

    @property
    def can_remove_any(self) -> bool:
        return bool(self.deleted or self.edits or self.outputs)

    @property
    def reasons(self) -> list[str]:
        """A sentence for each thing that is left, up to a limit for each folder."""
        lines = []
        for folder in dict.fromkeys(path.parent for path in self.left):
            own = [f"{path} {reason}." for path, reason in self.left.items() if path.parent == folder]
            more = len(own) - _MOST_NAMED
            lines += own if more <= 0 else [*own[:_MOST_NAMED], f"The same goes for {more} more in {folder}."]
        return lines


class Search:
    """Looks for people in a whole study, and in the outputs that were made from it."""

    def __init__(self, folder: StudyFolder, snapshot: Snapshot | None = None) -> None:
        self.folder = StudyFolder(folder.root.resolve())
        self.snapshot = snapshot or Snapshot(self.folder)

    def find(self, participant: Id) -> PersonFiles:
        """Find everything that holds the person's data, except what the user has said is dealt with."""
        keys = self.snapshot.every_key_of(participant) | {run.key for run in self.runs_of(participant)}
        found = PersonFiles(keys)
        self._in_raw_data(participant, found)
        self._in_shared_files(participant, found)
        self._in_outputs(participant, found)
        for clean_up in self.snapshot.history.clean_ups:
            for place in clean_up.dealt_with if Id(clean_up.participant) == participant else ():
                for path in place.paths(self.folder.root):
                    found.left.pop(path, None)
        return found

    def runs_of(self, participant: Id) -> list[RunRecord]:
        """Every record under their ID that can be read, even if it is damaged or they have withdrawn."""
        runs = []
        for path, owner in self._raw_files.items():
            if owner == participant and path.parent == self.folder.data and path.suffix == ".json":
                with contextlib.suppress(UserError):
                    runs.append(read_record(path))
        return [run for run in runs if run.sittings and not self.snapshot.was_moved_away(run)]

    def command_for(self, root: Path, kind: str, without: Id) -> str:
        """The command that makes an output again without this person, as far as the log has it."""
        words = [kind, STUDY] if kind == "fit" else [kind, "--study", STUDY]
        for one in self.snapshot.history.outputs:
            if one.kind == kind and root in one.place.paths(self.folder.root):
                words = [word for word in one.command if named_owner(Path(word)) != without]
        words = ["valencelab", *words, "--out", str(root)]
        return " ".join(quoted(word.replace(STUDY, str(self.folder.root))) for word in words)

    def records_with_reason(self, participant: Id) -> list[Path]:
        """Other people's runs of format 1, whose records copied the reason for excluding this person."""
        records = [path for path in self._raw_files if path.suffix == ".json" and named_owner(path) != participant]
        return [path for path in records if format1.keeps_reason(path, participant)]

    @cached_property
    def _raw_files(self) -> dict[Path, Id]:
        """Each raw data file or record, with the ID of the person whom it seems to be about."""
        places = (self.folder.data, self.folder.set_aside, self.folder.participants)
        files = [path for place in places for path in sorted(place.glob("*")) if path.is_file()]
        return {path: owner_of(path) for path in files if path not in self._copies_of_moved}

    @cached_property
    def _copies_of_moved(self) -> dict[Path, str]:
        """Restored copies of moved runs and records, each with its key. The key says whose it is, not the name."""
        records = {path: read_json(path, Person).key for path in self.snapshot.person_files.ignored}
        return {path.resolve(): key for path, key in (self.snapshot.copies_of_moved | records).items()}

    def _in_raw_data(self, participant: Id, found: PersonFiles) -> None:
        """Add the person's raw files to `found`: ours to be deleted, and any others to be left and named."""
        own_file = self.folder.person_file(participant)
        theirs = [
            path for path, owner in self._raw_files.items() if owner == participant and path.name != own_file.name
        ]
        ours = [path for path in theirs if self._is_as_we_wrote_it(path)]
        originals = [read_bytes(path) for path in (*ours, own_file) if path.exists()]
        for path in theirs:
            if path in ours:
                continue
            if _is_a_copy(path, originals):
                found.deleted.append(path)
            elif named_owner(path) or (path.parent == own_file.parent and path.suffix == ".json"):
                found.left[path] = "is named after them, but is not as we wrote it. Look at it, then delete it"
            else:
                found.left[path] = "names them, and is not ours"
        found.deleted.extend(sorted(ours, key=lambda path: path.suffix == ".json"))
        found.deleted.extend(path for path, key in self._copies_of_moved.items() if key in found.keys)
        for key in sorted(found.keys & self.snapshot.owners_of_moved.keys()):
            found.deleted.extend(sorted((self.folder.set_aside / key).glob("*")))

    def _is_as_we_wrote_it(self, path: Path) -> bool:
        """Whether we wrote this file and it is unchanged. A CSV may be re-saved, with the same values and columns."""
        if _DRAFT.fullmatch(path.name) or (path.parent == self.folder.set_aside and _SET_ASIDE.fullmatch(path.name)):
            return True
        if path.name in (own.name for own, person in self.snapshot.person_files.records if person.key):
            return True
        if path.parent != self.folder.data or path.suffix not in (".csv", ".json"):
            return False
        if not RUN_NAME.fullmatch(path.stem):
            match = RUN_NAME.search(path.name)
            return bool(match) and is_earlier_state(path, path.with_stem(match[0]))
        with contextlib.suppress(UserError):
            run = self.snapshot.sealed_record(path.with_suffix(".json"))
            table = verified_table(path, run) if path.suffix == ".csv" else None
            return table is None or set(table.cells) <= known_names(columns_of(run))
        return not path.stat().st_size

    def _in_shared_files(self, participant: Id, found: PersonFiles) -> None:
        """Add to `found` the edits that remove the person from study.toml, covariates.csv and the checksums."""
        folder = self.folder
        if self.snapshot.study.exclusion(participant):
            found.edits[folder.settings_file] = without_exclusion(folder.root, participant)
        try:
            if rows := self._rows_in_covariates.get(participant):
                found.edits[folder.covariates] = edited(folder.covariates, lambda text: without_rows(text, rows))
        except UserError as error:
            found.left[folder.covariates] = f"could not be searched, so remove any row of theirs ({error})"
        for path in sorted(set(folder.root.glob("*[Cc]ovariates*")) - {folder.covariates}):
            found.left[path] = _MAY_HOLD
        taken = self.snapshot.format1_checksums
        others = {stem: seen for stem, seen in taken.runs.items() if named_owner(Path(stem)) != participant}
        if len(others) < len(taken.runs):
            found.edits[folder.format1_checksums] = disk.as_json(taken.model_copy(update={"runs": others}))

    @cached_property
    def _rows_in_covariates(self) -> dict[Id, list[range]]:
        """The lines of each of a person's rows."""
        if not self.folder.covariates.is_file():
            return {}
        table = read_table(self.folder.covariates, KEY)
        table.require(["participant"])
        rows: dict[Id, list[range]] = {}
        everyone = [*self.snapshot.people, *self.snapshot.withdrawn]
        for name, lines in zip(whose_rows(table, everyone), table.lines(), strict=True):
            rows.setdefault(Id(name or ""), []).append(lines)
        return rows

    @cached_property
    def _folders(self) -> list[Path]:
        """The folders that may hold outputs: the logged ones, and any in the study, in case one was renamed."""
        root = self.folder.root
        own = [folder for folder in root.glob("[!.]*/") if not StudyFolder(folder).settings_file.exists()]
        within = [*own, *(inner for folder in own for inner in folder.glob("[!.]*/"))]
        logged = [path for one in self.snapshot.history.outputs for path in one.place.paths(root)]
        return list(dict.fromkeys([*sorted(within), *logged]))

    @cached_property
    def _lists(self) -> dict[Path, list[Output]]:
        """The outputs in each folder's manifest. A manifest that cannot be read is skipped."""
        lists = {}
        for root in self._folders:
            with contextlib.suppress(UserError, OSError):
                lists[root] = read_outputs(root)
        return lists

    def _in_outputs(self, participant: Id, found: PersonFiles) -> None:
        """Add to `found` the outputs that hold the person, and the files there that the user must check."""
        study = self.folder.root
        earlier = [one for one in self.snapshot.history.clean_ups if Id(one.participant) == participant]
        held = {one.place for one in self.snapshot.history.outputs if found.keys.intersection(one.keys)}
        unsearched = {place: place.paths(study) for place in held.difference(*(one.searched for one in earlier))}
        left_before = {path for one in earlier for place in one.left for path in place.paths(study)}
        to_search = {root for roots in unsearched.values() for root in roots}
        for root in self._folders:
            outputs = [one for one in self._lists.get(root, ()) if one.kind != PAYMENTS]
            if theirs := [one for one in outputs if found.keys & self.snapshot.keys_in(one, root)]:
                found.outputs[root] = theirs
                to_search.add(root)
            elif root.parent == self.folder.reports and named_owner(root):
                to_search |= {root} if named_owner(root) == participant else set()
            elif ANYONE_EARLIER in found.keys and (root / PLAIN_LIST).exists() and not earlier:
                to_search.add(root)
        for root in sorted(to_search | {path.parent for path in left_before}):
            if root.is_dir():
                others = self._not_ours(root, participant, found)
                found.left.update({path: _MAY_HOLD for path in others if root in to_search or path in left_before})
            elif root in to_search:
                found.left[root] = "was written from this study, and has been moved, renamed, deleted or unplugged"
        found.searched.extend(place for place, roots in unsearched.items() if roots[0].is_dir())

    def _not_ours(self, root: Path, participant: Id, found: PersonFiles) -> list[Path]:
        """What lies in an output's folder, apart from unchanged files that will go or are known not to hold them."""
        top = next((folder for folder in (root, *root.parents) if self._lists.get(folder)), root)
        ours = {top / UNFINISHED}
        for output in self._lists.get(top, ()):
            # Format 3 has their ID here, but we cannot tell whether it was of this study.
            may_hold = ANYONE_EARLIER in found.keys and any(key.endswith(f":{participant}") for key in output.keys)
            if output in found.outputs.get(top, ()) or not may_hold or output.kind == PAYMENTS:
                ours |= {top / name for name in output.unchanged(top)}
        folders = {root} | {parent for path in ours for parent in path.parents if parent.is_relative_to(root)}
        entries = {path for folder in folders for path in folder.glob("[!.]*")} - ours - folders
        entries = {path for path in entries if path.is_file() or (any(path.glob("[!.]*")) and not has_outputs(path))}
        return sorted(path for path in entries if not self.folder.is_part_of_the_study(path))


def _is_a_copy(path: Path, originals: list[bytes]) -> bool:
    """Whether a file repeats one of the `originals`, or the start of one, and so holds nothing of its own."""
    size = path.stat().st_size
    return any(size <= len(original) and original.startswith(path.read_bytes()) for original in originals)
