"""The belief task's data: its materials, its schedule, and which of its trials count."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...stimuli.belief.design import SHIPPED_LISTS
from ...stimuli.belief.schedule import BeliefTrial, schedule
from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.study import Materials, Study
from ...stimuli.wording import shipped_texts
from ..cautions import Caution
from ..formats.tables import Table
from ..formats.writing import csv_text
from ..model import Model
from ..store.records import RunRecord
from ..store.settings import FILE_NAME
from ..task import USED, TaskDefinition
from . import signs
from .cohort import LATER_PASS, OUTLIER, BeliefCohort, exclude_trials, trials_for_history
from .columns import COLUMNS, DERIVED, check
from .events import EventList, check_lists, materials_for
from .models import MODELS, USUAL_MODELS
from .unnamed_valence import refuse_unnamed_valence

if TYPE_CHECKING:
    from .analysis import BeliefAnalysis
    from .simulation import BeliefSimulation


class BeliefTask(TaskDefinition):
    name = "belief"
    title = "Belief task"
    source = "Belief updating (Kuzmanovic & Rigoux 2017, doi:10.3389/fpsyg.2017.01087)"
    derived_columns = DERIVED
    columns = COLUMNS
    usual_models = USUAL_MODELS
    vital = ("ebr", "valence")
    item = "event"
    used_reasons = (USED, LATER_PASS, OUTLIER)

    # These are done by the functions of other files.
    check = staticmethod(check)
    check_new_study = staticmethod(check_lists)
    check_unexplained = staticmethod(refuse_unnamed_valence)
    trials_for_quality_check = staticmethod(signs.trials_for_quality_check)
    inspect = staticmethod(signs.inspect)
    exclude_trials = staticmethod(exclude_trials)
    trials_for_history = staticmethod(trials_for_history)

    def models(self) -> dict[str, Model]:
        return dict(MODELS)

    def materials(self, folder: Path, study: Study, visit: int, earlier: Sequence[RunRecord]) -> dict[str, Any]:
        materials = materials_for(folder, study, visit, earlier)
        listed = sorted({event.condition for event in materials["events"]} - {""})
        sources = [one for one in (study.conditions, study.belief.conditions, listed) if one]
        if len(sources) > 1:
            raise UserError(
                "Conditions can come from the visits, from belief.conditions or from the event list, but from only "
                "one of them.",
                "settings",
            )
        known = [condition.lower() for source in sources for condition in source]
        if unknown := [name for name in study.belief.wording if name not in known]:
            raise UserError(
                f"{folder / FILE_NAME}: belief.wording.{unknown[0]} names an unknown condition. Add it to "
                f"conditions under [belief], or mend its name. {did_you_mean(unknown[0], known) if known else ''}",
                "settings",
            )
        return materials

    def editable_lists(self, folder: Path, study: Study, earlier: Sequence[RunRecord]) -> dict[str, str]:
        named = study.belief.events
        if not shipped_texts(study.language) and (not named or named[0] in SHIPPED_LISTS):
            study = study.model_copy(update={"language": "en"})  # to be translated
        elif named or any(run.materials.visits_sharing > 1 for run in earlier):
            return {}
        events = materials_for(folder, study.model_copy(update={"visits": 1}), 1, earlier)["events"]
        table = pd.DataFrame(event.model_dump(exclude_defaults=True) for event in events)
        return {"events.csv": csv_text(table.rename(columns={"text": "event"}))}

    def protocol(self, materials: Materials, visit: int) -> dict[str, object]:
        return {f"events of visit {visit}": EventList(materials.events)}

    def conditions(self, study: Study, materials: Materials) -> set[str]:
        listed = {event.condition for event in materials.events if event.session == "main" and event.condition}
        return listed | set(study.belief.conditions)

    def condition_of_rows(self, run: RunRecord, table: Table) -> pd.Series | str:
        of_events = {trial.event: trial.condition for trial in self.schedule(run) if trial.condition}
        if not of_events:
            return run.condition
        return table.text("event").map(of_events).fillna(run.condition)

    def optional_columns(self, study: Study) -> list[str]:
        of_steps = [step + ending for step in study.belief.steps for ending in ("", "_onset", "_rt")]
        return [*of_steps, *(["reversed"] if study.belief.has_reversed else [])]

    def schedule(self, run: RunRecord) -> list[BeliefTrial]:
        stored: list[Any] = run.schedule
        if stored:
            return [BeliefTrial(**row) for row in stored]
        return schedule(run.settings.belief, run.materials, run.visit, run.seed, run.first_seed)

    def derived(self, cohort: BeliefCohort) -> pd.DataFrame:
        updates = cohort.updates
        answered = updates.answered
        news = pd.Series(updates.trials.valence[answered], cohort.rows.index).map({1: "good", -1: "bad", 0: "neutral"})
        return pd.DataFrame({"news": news, "error": updates.trials.error[answered], "update": updates.update[answered]})

    def doubts(self, run: RunRecord, their_runs: Sequence[RunRecord]) -> list[Caution]:
        doubts = []
        if any(answer.suspicious for other in their_runs for answer in other.funnel):
            doubts.append(Caution("belief.suspected"))
        debriefings = [other.debriefed.get(run.task) for other in their_runs if other is not run]
        if any(when and when < run.sittings[-1].started for when in debriefings):
            doubts.append(Caution("belief.debriefed_before"))
        return doubts

    def analysis(self) -> BeliefAnalysis:
        from .analysis import BeliefAnalysis

        return BeliefAnalysis()

    def simulation(self) -> BeliefSimulation:
        from .simulation import BeliefSimulation

        return BeliefSimulation()


BELIEF = BeliefTask()
