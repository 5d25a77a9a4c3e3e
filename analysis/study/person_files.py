"""Every place that holds something of one person: what a withdrawal removes, and what `status` checks is gone."""

import csv
import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from ...stimuli.errors import UserError
from ..formats.files import decode
from ..formats.tables import value_of
from ..store.folder import StudyFolder, owner_of
from ..store.output import NEW, OLD, OutputFolder, derived_folders, person_page
from ..store.settings import FILE_NAME

# What sync clients and file managers put after a name.
_COPY = re.compile(r"(?i: \(.+\)| ?- ?(copy|kopie).*| copy.*| \d+|.*(conflict|konflikt).*)|-[A-Z]{3}[A-Z0-9-]*")


@dataclass
class PersonFiles:
    """Files go in the order of the lists, and those by which a folder is recognised go last."""

    deleted: list[Path] = field(default_factory=list)
    fits: dict[Path, list[Path]] = field(
        default_factory=dict
    )  # by folder: everyone's numbers in it rest on the person's
    tables: list[Path] = field(default_factory=list)  # which lose the person's rows
    unreachable: list[str] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # of our output, in which something is to go

    @property
    def reachable(self) -> bool:
        return bool(self.deleted or self.fits or self.tables)


def find_person_files(folder: StudyFolder, participant: str) -> PersonFiles:
    name, found = participant.casefold(), PersonFiles()
    for place in (folder.data, folder.set_aside):
        found.deleted += sorted(path for path in place.glob("*") if path.is_file() and owner_of(path) == name)
    own = folder.person_file(name)
    for path in sorted(folder.participants.glob("*")):
        damaged_copy = re.match(rf"\.?{re.escape(name)}(\.| )", path.name, re.IGNORECASE)
        if path.is_file() and path.name.casefold() != own.name and (owner_of(path) == name or damaged_copy):
            found.deleted.append(path)
    reports = [path.resolve() for path in sorted(folder.reports.glob("*/"))]
    for place in dict.fromkeys([*reports, *derived_folders(folder)]):
        try:
            if place.is_dir():
                _search_output(OutputFolder(place), name, found)
            elif not place.is_relative_to(folder.root.resolve()):
                found.unreachable.append(
                    f"{place} was written from this study, and has been moved, deleted or unplugged"
                )
        except (UserError, OSError) as error:
            found.unreachable.append(f"{place} could not be searched ({error})")
    if folder.covariates.is_file() and _mentions(folder.covariates, name):
        found.unreachable.append(f"{folder.covariates} is your own file. Remove their row")
    reason = re.compile(rf'"{re.escape(name)}": "(?!-")'.encode(), re.IGNORECASE)
    excluded_in = [path for path in folder.files() if path.suffix == ".json" and reason.search(path.read_bytes())]
    if excluded_in := [path for path in excluded_in if owner_of(path) != name]:
        found.unreachable.append(
            f"{len(excluded_in)} other runs' records, such as {excluded_in[0].name}, keep the reason for excluding "
            f"them that stood in {FILE_NAME} then. Finished runs are never rewritten"
        )
    return found


def _search_output(output: OutputFolder, name: str, found: PersonFiles) -> None:
    root, owners = output.root, output.owners()
    found.deleted += [root / leftover for leftover in (NEW, OLD) if (root / leftover).exists()]
    listed = {
        path.relative_to(root).as_posix(): path
        for parent in {Path(n).parent for n in owners}
        for path in (root / parent).glob("[!.]*")
    }
    files: dict[str, list[Path]] = {"fit": [], "export": []}
    for relative, path in sorted(listed.items()):
        original = relative if relative in owners else _original(relative, owners)
        if original and owners[original] in files and path.is_file():
            files[owners[original]].append(path)
        elif not original and path.suffix in (".csv", ".tsv") and _mentions(path, name):
            found.unreachable.append(f"{path} names them, and is not ours to change")

    naming = [path for path in files["fit"] if path.suffix == ".csv" and rows_without(path, name) is not None]
    pages = [path for path in files["fit"] if path.name.casefold() == Path(person_page(name)).name]
    # A format 1 fit names an excluded person in its report alone.
    report = root / "report.html"
    cell = f'<td><span class="short">{name}</span></td>'
    of_format_1 = "account.csv" not in owners and report in files["fit"]
    if of_format_1 and cell in report.read_text("utf-8", "replace").casefold():
        pages.append(report)
    if naming or pages:
        found.fits[root] = sorted(files["fit"], key=lambda path: (path in pages, path in naming))

    tables = [
        path for path in files["export"] if path.suffix in (".csv", ".tsv") and rows_without(path, name) is not None
    ]
    subjects = {path.relative_to(root).parts[0] for path in tables if path.parent != root}
    theirs = [path for path in files["export"] if path.relative_to(root).parts[0] in subjects]
    found.deleted += sorted(theirs, key=lambda path: path in tables)
    found.tables += [path for path in tables if path not in theirs]
    if tables or root in found.fits:
        found.folders.append(root)


def _original(relative: str, owners: dict[str, str]) -> str | None:
    """The file of ours that this one is a copy of, if it is."""
    suffix = Path(relative).suffix
    stem = relative.removesuffix(suffix)
    ends = (end for end in range(len(stem)) if stem[:end] + suffix in owners and _COPY.fullmatch(stem[end:]))
    return next((stem[:end] + suffix for end in ends), None)


def rows_without(path: Path, name: str) -> str | None:
    """The table's text without this person's rows, or None if it has none. A spreadsheet may have saved it since."""
    content = path.read_bytes()
    if b"participant" not in content[:2000] or name.lstrip("0").encode() not in content.lower():
        return None
    text = decode(content)
    separator = max(",;\t", key=text.partition("\n")[0].count)
    header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    if "participant" not in header:
        return None
    ids = [
        row[header.index("participant")].casefold() if len(row) > header.index("participant") else "" for row in rows
    ]
    theirs = {name, f"{name}-pilot"}
    if name.isdecimal() and not any(one.startswith("0") for one in ids) and b"\r" in content:
        theirs.add(value_of(name))
    if theirs.isdisjoint(ids):
        return None
    kept = io.StringIO()
    others = [row for row, one in zip(rows, ids, strict=True) if one not in theirs]
    csv.writer(kept, delimiter=separator, lineterminator="\n").writerows([header, *others])
    return kept.getvalue()


def _mentions(path: Path, name: str) -> bool:
    with path.open("rb") as file:
        start = decode(file.read(20_000_000))
    return bool(re.search(rf'(?im)(^|[,;\t])"?{re.escape(name)}"?([,;\t]|\r?$)', start))
