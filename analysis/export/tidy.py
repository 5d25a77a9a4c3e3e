"""One table for each kind of answer, with a codebook. The assistant's notes stay out: they may hold anything."""

from pathlib import Path

import pandas as pd

from ..formats.columns import FUNNEL, MOOD, PAYMENTS, PEOPLE, TRIALS, Column, names
from ..formats.dataset import load
from ..formats.folder import StudyFolder
from ..formats.output import OutputFolder
from ..status import Overview, overview
from . import bids

DECLARED: dict[str, tuple[Column, ...]] = {
    **TRIALS,
    "mood": MOOD,
    "funnel": FUNNEL,
    "participants": PEOPLE,
    "payments": PAYMENTS,
}


def export(
    study: Path, out: Path, with_bids: bool = False, include_pilots: bool = False, include_excluded: bool = False
) -> list[str]:
    """Write the tables into `out`, and return what the researcher should know about them."""
    output, standing = OutputFolder(out), overview(StudyFolder(study))
    dataset = load([study], include_pilots, keep_excluded=include_excluded)
    tables = {
        **{str(task): trials[names(TRIALS[task])] for task, trials in dataset.trials.items()},
        **{kind: dataset.answers(kind) for kind in ("mood", "funnel")},
        **_people(standing, {(run.participant, run.group, run.win_side) for run in dataset.runs if run.pilot}),
    }
    tables = {name: table for name, table in tables.items() if len(table)}
    for name, table in tables.items():
        output.table(name, table)
    codebook = [(f"{name}.csv", c.name, c.kind, c.unit, c.meaning) for name in tables for c in DECLARED[name]]
    output.table("codebook", pd.DataFrame(codebook, columns=["file", "column", "type", "unit", "meaning"]))
    if with_bids:
        bids.write(tables, DECLARED, study.resolve().name, output)
    output.save("export", dataset.studies)
    left_out = (
        f"The answers of excluded people are left out: {', '.join(dataset.excluded)}. Add --include-excluded to "
        "keep them."
    )
    return dataset.notes + [left_out] * bool(dataset.excluded and not include_excluded)


def _people(standing: Overview, pilots: set[tuple[str, str, str]]) -> dict[str, pd.DataFrame]:
    people, payments, rules = [], [], standing.study.payment
    for one in standing.standings:
        if one.person and one.state in ("enrolled", "excluded"):
            excluded = standing.study.exclusion(one.participant)
            people.append(one.person.model_dump() | one.person.details.model_dump() | {"excluded": excluded})
        if one.person and one.person.paid is not None:
            payments.append(
                (one.participant, None, one.person.since, "", one.person.paid, rules.money(one.person.paid))
            )
        for run in one.runs.values():
            if one.person and run.payment:
                drawn = " ".join(f"{trial.session}/{trial.trial}:{trial.outcome:+}" for trial in run.payment.trials)
                total, day = run.payment.total, run.sittings[-1].last_active.date()
                payments.append((one.participant, run.visit, day, drawn, total, run.settings.payment.money(total)))
    people += [
        {"participant": name, "group": group, "win_side": side, "group_overridden": False}
        for name, group, side in sorted(pilots)
    ]
    return {
        "participants": pd.DataFrame(people, columns=names(PEOPLE))
        .drop_duplicates("participant")
        .astype({"age": float}),
        "payments": pd.DataFrame(payments, columns=names(PAYMENTS)),
    }
