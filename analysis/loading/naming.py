"""What the paths of a command stand for: which studies, which of their runs, and which other files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ..store.folder import StudyFolder
from ..store.settings import FILE_NAME
from ..store.snapshot import Snapshot, owner_of

_TABLES = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class NamedStudy:
    snapshot: Snapshot
    stems: frozenset[str] | None  # of the files that were named; None for all of them

    def has(self, stem: str) -> bool:
        return self.stems is None or stem in self.stems


@dataclass(frozen=True)
class Named:
    """The studies and files that a command names. A file in a study's data folder always counts as that study's."""

    studies: list[NamedStudy] = field(default_factory=list)
    given_study: Snapshot | None = None  # the study of --study
    files: dict[Path, bool] = field(default_factory=dict)  # of no study, with whether each was named by itself
    only_files: bool = True

    @property
    def snapshots(self) -> list[Snapshot]:
        """Each study once. The one whose plan is followed comes first."""
        own = [study.snapshot for study in self.studies]
        return list(dict.fromkeys([self.given_study, *own] if self.given_study else own))


def sort_paths(paths: Sequence[Path], given_study: Path | None) -> Named:
    """Sort a command's paths into studies and other files. `given_study` is the folder given by --study."""
    whole = set()
    named_files: dict[StudyFolder, list[Path]] = defaultdict(list)
    others: dict[Path, tuple[Path, bool]] = {}
    for path in (path.parent if path.name == FILE_NAME else path for path in paths):
        study = StudyFolder(path.resolve())
        if not study.settings_file.is_file():
            inside = path / "any" if path.is_dir() else path  # `holding` takes a file, even one that does not exist
            study = StudyFolder.holding(inside) if path.exists() else None
        if study and path.is_dir():
            whole.add(study)
            named_files.setdefault(study, [])
        elif study:
            named_files[study].append(path.resolve())
        elif path.is_dir():
            tables = [file for file in path.glob("[!.~]*") if file.suffix.lower() in _TABLES]
            for file in sorted(tables or path.glob("[!.~]*.[Tt][Xx][Tt]")):  # beside tables, those are notes
                others.setdefault(file.resolve(), (file, False))
        else:
            others[path.resolve()] = path, True

    given = Snapshot(StudyFolder(given_study.resolve())) if given_study else None
    studies = []
    for study, files in named_files.items():
        owners = set(map(owner_of, files))
        alone = len(owners) == 1 and study not in whole and len(named_files) == 1 and not others
        only = owners.pop() if alone else None
        snapshot = given if given and given.folder == study else Snapshot(study, only)
        named = NamedStudy(snapshot, None if study in whole else frozenset(file.stem for file in files))
        is_backup = given and snapshot is not given and _runs_of(snapshot) & _runs_of(given)
        if is_backup:  # whose records may be old
            copies = [study.trials_file(run) for run in snapshot.sound_runs() if named.has(run.stem)]
            others |= {path: (path, True) for path in copies}
        else:
            studies.append(named)
    only_files = not any(path.is_dir() or path.name == FILE_NAME for path in paths)
    return Named(studies, given, dict(others.values()), only_files)


def _runs_of(snapshot: Snapshot) -> set[tuple[str, datetime]]:
    """The name and start time of each run. Two folders share one only if one folder is a copy of the other."""
    return {(run.stem, run.sittings[0].started) for run in snapshot.runs}
