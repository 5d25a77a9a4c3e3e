"""Event lists: ours, or a study's own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from ...stimuli import belief
from ...stimuli.belief.design import KINDS, SHIPPED_LISTS, BeliefDesign, Event
from ...stimuli.errors import UserError
from ...stimuli.study import Study
from ..formats.files import without_conflict
from ..formats.tables import Table, read_table
from ..store.records import RunRecord
from ..store.settings import FILE_NAME

SHIPPED = Path(belief.__file__).with_name("events")
_COLUMNS = ("event", "session", "base_rate", "valence", "condition", "lowest", "highest")
_LONGEST_EVENT = 160  # characters that stay readable at 1024 x 768
_STILL_THE_SAME_EVENT = 0.75  # likeness of two wordings


@dataclass(frozen=True, eq=False)
class EventList:
    """A list of events. It equals another that differs only in its order, or in how a few events are worded."""

    events: Sequence[Event]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EventList) or len(self.events) != len(other.events):
            return False
        if list(map(vars, self.events)) == list(map(vars, other.events)):  # as a rule; and this is quick
            return True
        only_ours = set(self.events) - set(other.events)
        only_theirs = set(other.events) - set(self.events)
        return all(any(_reworded(event, candidate) for candidate in only_theirs) for event in only_ours)


def _reworded(one: Event, other: Event) -> bool:
    alike = SequenceMatcher(None, one.text, other.text).ratio() >= _STILL_THE_SAME_EVENT
    return alike and one.model_copy(update={"text": other.text}) == other


def materials_for(folder: Path, study: Study, visit: int, earlier: Sequence[RunRecord] = ()) -> dict[str, Any]:
    """A visit's `events`, and the number of `visits_sharing` them, given the study's earlier runs.

    Lists are pooled only if they have the same kinds of event and no event in common: other lists differ on purpose.
    A study keeps the way in which it began, and any of our lists that it has shown, whatever a later release has.
    """
    wanted = study.visits if study.belief.deal_visits else 1
    sharing = max((run.materials.visits_sharing for run in earlier), default=wanted)
    paths = [_list_file(folder, study, number) for number in (range(1, sharing + 1) if visit <= sharing else [visit])]
    if all(path.parent == SHIPPED for path in paths):
        for run in earlier:
            same_choice = (run.settings.language, run.settings.belief.events) == (study.language, study.belief.events)
            one_list_for_all = run.began_in == 1 and not study.belief.events
            if same_choice and (run.visit == visit or one_list_for_all):
                kept = run.materials
                _refuse_too_few(kept.events, study.belief, "The study's event list", kept.visits_sharing)
                return {"events": kept.events, "visits_sharing": kept.visits_sharing}
    own = read_events(_list_file(folder, study, visit), study.belief)
    if len(paths) == 1:
        return {"events": own}
    lists = [[event for event in read_events(path, study.belief) if event.session == "main"] for path in paths]
    pool = (*(event for event in own if event.session == "practice"), *chain(*lists))
    kinds = {frozenset((event.valence, event.condition) for event in events) for events in lists}
    if len(kinds) == 1 and len({event.text for event in pool}) == len(pool):
        return {"events": pool, "visits_sharing": len(lists)}
    if earlier:
        raise UserError(
            f"This study deals the events of {' and '.join(path.name for path in paths)} to each person's visits. Now "
            "they share an event, or differ in their kinds of event. Put them back as they were.",
            "settings",
        )
    return {"events": own}


def check_lists(folder: Path, study: Study) -> None:
    """Refuse a new study whose lists cannot serve its visits."""
    _refuse_unplanned_repeat(folder, study)
    if study.primary.contrast.strip().lower() == "visit" and study.visits > 1:
        first, second = ({event.text for event in materials_for(folder, study, visit)["events"]} for visit in (1, 2))
        if len(first & second) < len(first) / 2:
            raise UserError(
                "The study asks about a change between visits, which could not be told from a difference between their "
                f"lists. Under [belief] in {FILE_NAME}, set deal_visits = true, and name lists that have the same "
                "kinds of event and no event in common.",
                "settings",
            )


def _refuse_unplanned_repeat(folder: Path, study: Study) -> None:
    """Refuse a study that would run out of our lists, and so show the last one again without having asked for that."""
    named = study.belief.events
    for visit in range(2, study.visits + 1):
        same_file = _list_file(folder, study, visit) == _list_file(folder, study, visit - 1)
        is_ours = not named or named[:visit][-1] in SHIPPED_LISTS
        asked_for = visit <= len(named) and named[visit - 1] == named[visit - 2]
        if same_file and is_ours and not asked_for:
            lists = [*(named or SHIPPED_LISTS)[: visit - 1], *(f"visit{n}.csv" for n in range(visit, study.visits + 1))]
            raise UserError(
                f"Visit {visit} would repeat every event and rate of visit {visit - 1}, which would then be no news. "
                f"Under [belief] in {FILE_NAME}, name a list for each visit, with events of your own, as "
                f"events = {json.dumps(lists)}. Or have fewer visits. If you do mean to repeat a list, name it twice.",
                "settings",
            )


def _list_file(folder: Path, study: Study, visit: int) -> Path:
    translated = folder / "texts" / study.language / "events.csv"
    names = study.belief.events or (() if translated.is_file() else SHIPPED_LISTS[:2])
    if not names:
        return translated
    name = names[min(visit, len(names)) - 1]
    if name not in SHIPPED_LISTS:
        return folder / name
    ours = SHIPPED / f"{name}.{study.language}.csv"
    return ours if ours.is_file() else translated


def read_events(path: Path, design: BeliefDesign) -> tuple[Event, ...]:
    """Read the events in a list's file, and refuse a list that has too few for this design."""
    table = read_table(without_conflict(path), _COLUMNS, typed_list=True)
    texts = table.items("event", _LONGEST_EVENT)
    sessions = table.words("session").replace("", "main")
    valences = table.words("valence").replace("", "negative")
    table.refuse(~sessions.isin(["practice", "main"]), "session", "but must be practice, main or empty")
    table.refuse(~valences.isin(list(KINDS)), "valence", "but must be negative, positive, neutral or empty")
    if not (sessions == "practice").any():
        sessions.iloc[: design.practice_trials] = "practice"
    conditions = table.labels("condition")
    conditions = conditions.groupby(conditions.str.casefold()).transform("min")
    if (conditions != "").any():
        table.refuse((conditions == "") & (sessions == "main"), "condition", "but other events have one. Fill it in")
    lowest = _percentages(table, "lowest")
    highest = _percentages(table, "highest")
    table.refuse(lowest > highest, "lowest", "which is above highest. Swap them")
    bounded = lowest.notna() | highest.notna()
    columns = {
        "text": texts,
        "session": sessions,
        "base_rate": _base_rates(table, design),
        "valence": valences,
        "condition": conditions,
        "lowest": lowest.fillna(1).where(bounded),
        "highest": highest.fillna(99).where(bounded),
    }
    rows = pd.DataFrame(columns).to_dict("records")
    events = tuple(Event.model_validate({k: v for k, v in row.items() if pd.notna(v)}, strict=False) for row in rows)
    _refuse_too_few(events, design, str(path))
    return events


def _percentages(table: Table, column: str) -> pd.Series:
    numbers = table.numbers(column, 1, 99, percent=True)
    table.refuse(numbers % 1 > 0, column, "but must be a whole percentage")
    return numbers


def _base_rates(table: Table, design: BeliefDesign) -> pd.Series:
    rates = _percentages(table, "base_rate")
    if design.base_rates == "fixed":
        table.require(["base_rate"], 'base_rates = "fixed" needs it. Give an event list of your own that has it.')
        table.refuse(rates.isna(), "base_rate", "but must be a whole percentage")
    else:
        remedy = f'Set base_rates = "fixed" in {FILE_NAME}, or remove it'
        table.refuse(rates.notna(), "base_rate", f"which would be ignored. {remedy}")
    return rates


def _refuse_too_few(events: Sequence[Event], design: BeliefDesign, name: str, visits: int = 1) -> None:
    for session, shares in (("practice", 1), ("main", visits)):
        if (listed := sum(event.session == session for event in events) // shares) < design.lengths[session]:
            raise UserError(
                f"{name} has too few events: {listed} for the {design.lengths[session]} {session} trials. "
                f"Add some, or lower the number of trials in {FILE_NAME}.",
                "settings",
            )
