"""What is known of each person at each visit: their details, questionnaire scores, and any table of covariates."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...stimuli.errors import UserError, nearest
from ..formats.checksums import value_of
from ..formats.tables import Table, read_table
from ..inference.questions import BASELINE, CONTRASTS
from ..questionnaires.scores import as_covariates, scores
from .dataset import Dataset

KEY = ["participant", "visit"]
_RESERVED = {*CONTRASTS, BASELINE, "win_side", "flagged"} - set(KEY)
# With a unit, or marks between its thousands. It must be refused, and not pass for a label.
_DRESSED_NUMBER = r"-?\d{1,3}([., ]\d{3})+([.,]\d+)?|-?[\d.,]+ [a-zµ]+"


def gather(dataset: Dataset, given: Path | pd.DataFrame | None) -> pd.DataFrame:
    """A row for each person and visit that has trials. Where two sources have a value, the later one stands."""
    people = pd.concat([trials[[*KEY, "group"]] for trials in dataset.trials.values()]).drop_duplicates(KEY)
    details = [
        {"participant": person.participant, **person.details.model_dump(exclude={"notes"})}
        for person in dataset.people.values()
    ]
    sources = [pd.DataFrame(details, columns=["participant", "age", "sex", "handedness"]).astype({"age": float})]
    sources.append(as_covariates(scores(dataset.runs)))
    sources += [_values(table, strict=False) for table in dataset.covariates if len(table.cells.columns) > len(KEY)]
    files = [given] if given is not None else [f.covariates for f in dataset.studies if f.covariates.is_file()]
    for file in files:
        table = Table.from_frame(file) if isinstance(file, pd.DataFrame) else read_table(file, KEY)
        sources.append(_matched(table, people, dataset))

    found = people[KEY].set_index(KEY)
    for source in (source for source in sources if len(source)):
        keys = [name for name in KEY if name in source]
        found = people[KEY].merge(source, how="left", on=keys).set_index(KEY).combine_first(found)
    found = found.dropna(axis=1, how="all").drop(columns=list(_RESERVED), errors="ignore").infer_objects().reset_index()
    for name in found.columns.drop(KEY):  # what was measured at one visit only describes the person at all of them
        if found["visit"][found[name].notna()].nunique() == 1:
            found[name] = found.groupby("participant")[name].transform("first")
    return found


def _values(table: Table, strict: bool) -> pd.DataFrame:
    values: dict[str, pd.Series] = {"participant": table.text("participant")}
    for name in (name for name in table.cells.columns if name and name != "participant"):
        given, numeric = (table.words(name) != "").to_numpy(), table.is_number(name)
        meant = numeric | table.words(name).str.fullmatch(_DRESSED_NUMBER).to_numpy()
        if name == "visit" or numeric[given].all() or (strict and meant[given].mean() > 0.5):
            values[name] = table.numbers(name)
            if strict:
                _refuse_codes(table, name, values[name])
        else:
            labels = table.labels(name)
            values[name] = labels.groupby(labels.str.casefold()).transform("min").mask(labels == "")
    if "visit" in values:
        table.refuse(values["visit"] % 1 != 0, "visit", "but must be a whole number. Fill it in")
        values["visit"] = values["visit"].astype(int)
    return pd.DataFrame(values)


def _refuse_codes(table: Table, name: str, values: pd.Series) -> None:
    coded = values.isin([-99, -999, -9999, 999, 9999])
    far = values.abs() > 3 * values[~coded].abs().max()
    table.refuse(coded & far, name, "which looks like a code for a missing value. Leave the cell empty")


def _matched(table: Table, people: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    """With the IDs as the trials spell them. A spreadsheet turns 007 into 7, which is undone if nobody is called 7."""
    table.require(["participant"])
    table.refuse_summary_rows("participant")
    if clashing := sorted(_RESERVED.intersection(table.cells) - {"group"}):
        raise UserError(f"{table.name}: a covariate cannot be called '{clashing[0]}'. Rename the column.")
    values, ids = _values(table, strict=True), list(people["participant"].unique())
    enrolled = [*ids, *dataset.excluded, *dataset.people, *dataset.withdrawn]
    spelled = _unambiguous([(value_of(name), name) for name in ids]) | {
        name.casefold(): name for name in reversed(enrolled)
    }
    typed = values["participant"]
    values["participant"] = [spelled.get(name.casefold(), spelled.get(value_of(name))) for name in typed]
    if len(unknown := typed[values["participant"].isna()].unique()) and len(ids) > 1:
        free = set(ids) - set(values["participant"])
        told = [
            f"{name} (perhaps {likely})" if (likely := nearest(name, sorted(free), 0.8)) else name
            for name in unknown[:30]
        ]
        more = f" and {len(unknown) - 30} more" if len(unknown) > 30 else ""
        dataset.notes.append(f"{Path(table.name).name} has IDs that nobody has: {', '.join(told)}{more}.")
    known = values["participant"].notna()
    doubled = known & values.duplicated([name for name in KEY if name in values])
    table.refuse(doubled, "participant", "who has a row already. Remove one, or add a column visit")
    if "group" in values:
        theirs = values["participant"].map(people.groupby("participant")["group"].first())
        wrong = theirs.notna() & (theirs.fillna("").map(value_of) != table.cells["group"].map(value_of))
        table.refuse(wrong, "group", "but the trials say otherwise. To use it as a covariate, rename the column")
    return values[known]


def _unambiguous(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    keys = pd.Series([key for key, _ in pairs]).value_counts()
    return {key: name for key, name in pairs if keys[key] == 1}
