"""What is known of each person at each visit: their details, questionnaire scores, and any table of covariates."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ...stimuli.errors import UserError, nearest
from ...stimuli.ids import Id
from ..cautions import Caution
from ..formats.columns import names
from ..formats.files import without_conflict
from ..formats.rows import plain_name
from ..formats.tables import Table, read_table
from ..formats.values import value_of
from ..inference.questions import BASELINE, CONTRASTS
from ..questionnaires.scores import as_covariates, mood_label, scores
from ..store.records import Details
from .dataset import Dataset
from .tasks import PERSON_COLUMNS

KEY = ["participant", "visit"]
_MOST_NAMED = 30
_RESERVED = {*CONTRASTS, BASELINE, *names(PERSON_COLUMNS), "flagged"} - set(KEY)
_LIKELY_CODES = -99, -999, -9999, 999, 9999
_WITH_A_UNIT = r"^([£$€]?) ?([-−+]?[\d.,][\d., ]*?) ?([^\W\d]*[/²°%£$€]?[^\W\d]*)$"


@dataclass(frozen=True)
class Covariates:
    table: pd.DataFrame  # a row for each person and visit that has trials
    cautions: list[Caution]
    unreadable: dict[str, UserError]  # columns of trial files, which are refused only if they are asked for
    labels: dict[str, str]  # each column's heading as it was typed, or a score's description


def gather(dataset: Dataset, given: Path | pd.DataFrame | None) -> Covariates:
    """Everything that is known of the dataset's people. Where two sources have a value, the later one stands.

    The sources are their details, their questionnaires, constant columns of their trial files, and then `given` or,
    without it, each study's covariates.csv.
    """
    people = pd.concat([trials[[*KEY, "group"]] for trials in dataset.trials.values()]).drop_duplicates(KEY)
    details = [
        {"participant": person.participant, **person.details.model_dump(exclude={"notes"})}
        for person in dataset.people.values()
    ]
    sources = [pd.DataFrame(details, columns=["participant", "age", "sex", "handedness"]).astype({"age": float})]
    scored, labels = as_covariates(scores(dataset.runs), taken={*Details.model_fields, *_RESERVED, *KEY})
    sources.append(scored)
    headings = [heading for table in dataset.covariates for heading in table.header]
    unreadable: dict[str, UserError] = {}
    for table in _of_trial_files(dataset):
        values, faults = _values(table, dataset.missing_codes)
        sources.append(values)
        unreadable |= faults
    cautions = []
    for table, namesakes in _tables(dataset, given):
        values = _matched(table, people, dataset, namesakes)
        sources.append(values.dropna(subset="participant"))
        headings += table.header
        unreadable = {name: fault for name, fault in unreadable.items() if name not in values}
        cautions += _unknown_ids(table, values["participant"], set(people["participant"]))
    merged = _merged(people[KEY], sources)
    for heading in headings:
        if plain_name(heading) in merged.columns.drop(KEY):
            labels[plain_name(heading)] = mood_label(heading) or heading
    return Covariates(merged, cautions, unreadable, labels)


def _of_trial_files(dataset: Dataset) -> list[Table]:
    """The trial files' constant columns as one table, so that each column's type is judged from everyone's values."""
    if not any(len(table.cells.columns) > len(KEY) for table in dataset.covariates):
        return []
    cells = pd.concat([table.cells for table in dataset.covariates]).fillna("")
    first = cells.mask(cells == "").groupby(KEY, as_index=False).first().astype(object).fillna("")
    return [Table("the trial files", first.set_axis([f"of {name}" for name in first["participant"]]))]


def _tables(dataset: Dataset, given: Path | pd.DataFrame | None) -> list[tuple[Table, frozenset[Id]]]:
    """The tables of covariates, each with the IDs in it that stand for someone other than the person analysed."""
    if isinstance(given, pd.DataFrame):
        return [(Table.from_frame(given), frozenset())]
    if given is not None:
        return [(read_table(given, KEY), frozenset())]
    files = [(source.snapshot.folder.covariates, source.namesakes) for source in dataset.sources]
    files += [(path, frozenset[Id]()) for path in dataset.covariate_files]
    return [
        (read_table(without_conflict(path, numbered=True), KEY), namesakes)
        for path, namesakes in files
        if path.is_file()
    ]


def _merged(people: pd.DataFrame, sources: list[pd.DataFrame]) -> pd.DataFrame:
    """Merge the sources into a row for each person and visit. A later source overrides an earlier one."""
    merged = people.set_index(KEY)
    for source in sources:
        if len(source):
            keys = [name for name in KEY if name in source]
            merged = people.merge(source, how="left", on=keys).set_index(KEY).combine_first(merged)
    merged = merged.dropna(axis=1, how="all").drop(columns=list(_RESERVED), errors="ignore")
    merged = merged.infer_objects().reset_index()
    for name in merged.columns.drop(KEY):  # what was measured at one visit only describes the person at all of them
        if merged["visit"][merged[name].notna()].nunique() == 1:
            merged[name] = merged.groupby("participant")[name].transform("first")
    return merged


def may_be_missing(code: str) -> bool:
    """Whether --missing applies to covariates. A 0 can stand for no answer in a trial, and yet be a true score."""
    return code in map(str, _LIKELY_CODES) or not any(letter.isdigit() for letter in code)


def _values(table: Table, missing_codes: Collection[str]) -> tuple[pd.DataFrame, dict[str, UserError]]:
    """Each column as numbers or as labels, and the fault of each that is neither."""
    values: dict[str, pd.Series] = {"participant": table.text("participant")}
    faults = {}
    coded = table.cells.map(value_of).isin(list(filter(may_be_missing, missing_codes)))
    coded["participant"] = False
    table = replace(table, cells=table.cells.mask(coded, ""))
    for name in table.cells.columns.drop(["participant", ""], errors="ignore"):
        try:
            values[name] = _column(table, name)
        except UserError as fault:
            faults[name] = fault
    if "visit" in values:
        table.refuse(values["visit"] % 1 != 0, "visit", "but must be a whole number. Fill it in")
        values["visit"] = values["visit"].astype(int)
    return pd.DataFrame(values), faults


def _column(table: Table, name: str) -> pd.Series:
    """Read a covariate as numbers if most cells are, or else as labels. Numbers may share one unit, as in 20mg."""
    given = table.words(name) != ""
    parts = table.words(name).str.extract(_WITH_A_UNIT)
    numeric = parts[1].notna() | table.readable(name).notna()
    if name != "visit" and numeric[given].mean() <= 0.5:
        labels = table.labels(name)
        return labels.groupby(labels.str.casefold()).transform("min").mask(labels == "")
    units = (parts[0] + parts[2]).fillna("")
    if units.any():
        usual = units[numeric].mode().iloc[0]
        others = f"others are in {usual}" if usual else "others have no unit"
        remedy = "Give them all in one unit. If they are labels, begin each with a letter"
        table.refuse(numeric & (units != usual), name, f"but {others}. {remedy}")
        table = replace(table, cells=table.cells.assign(**{name: parts[1].fillna(table.cells[name])}))
    values = table.numbers(name)
    table.refuse_thousands_points(name)
    coded = values.isin(_LIKELY_CODES)
    real = values[~coded]
    far = coded & ((values.abs() > 3 * real.abs().max()) | ((values < 0) & (real.min() >= 0)))
    if far.any():
        offer = f"--missing {values[far].iloc[0]:g}"
        table.refuse(far, name, f"which looks like a code for a missing value. Leave the cell empty, or add: {offer}")
    return values


def _matched(table: Table, people: pd.DataFrame, dataset: Dataset, namesakes: frozenset[Id]) -> pd.DataFrame:
    """The table's values, with each ID as the trials spell it: empty for a namesake, and None if it is unknown."""
    table.require(["participant"])
    table.refuse_summary_rows("participant")
    if clashing := sorted(_RESERVED.intersection(table.cells) - {"group"}):
        raise UserError(f"{table.name}: a covariate cannot be called '{clashing[0]}'. Rename the column.")
    values, faults = _values(table, dataset.missing_codes)
    for fault in faults.values():
        raise fault
    enrolled = [*people["participant"].unique(), *dataset.excluded, *dataset.people, *dataset.withdrawn]
    meant = whose_rows(table, enrolled)
    values["participant"] = ["" if name and Id(name) in namesakes else name for name in meant]
    known = values["participant"].fillna("") != ""
    doubled = known & values.duplicated([name for name in KEY if name in values])
    table.refuse(doubled, "participant", "who has a row already. Remove one, or add a column visit")
    if "group" in values:
        theirs = values["participant"].map(people.groupby("participant")["group"].first())
        wrong = theirs.notna() & (theirs.fillna("").map(value_of) != table.cells["group"].map(value_of))
        table.refuse(wrong, "group", "but the trials say otherwise. To use it as a covariate, rename the column")
    return values


def _unknown_ids(table: Table, matched: pd.Series, ids: set[str]) -> list[Caution]:
    """A caution about the table's IDs that match nobody. A fit of one person gets none."""
    unknown = table.text("participant")[matched.isna()].unique()
    if not len(unknown) or len(ids) == 1:
        return []
    without_a_row = sorted(ids - set(matched))
    likely = {name: nearest(name, without_a_row, 0.8) for name in unknown[:_MOST_NAMED]}
    return [Caution("study.unknown_ids", file=Path(table.name).name, likely=likely, more=len(unknown) - len(likely))]


def whose_rows(table: Table, ids: Sequence[str]) -> list[str | None]:
    """Which of these IDs each row means, if any. A spreadsheet turns 007 into 7, which is undone if nobody is 7."""
    spelled = {Id(name): name for name in reversed(ids)}
    by_value = defaultdict(list)
    for name in spelled.values():
        by_value[value_of(name)].append(name)
    unambiguous = {value: names[0] for value, names in by_value.items() if len(names) == 1}
    return [spelled.get(Id(name), unambiguous.get(value_of(name))) for name in table.text("participant")]
