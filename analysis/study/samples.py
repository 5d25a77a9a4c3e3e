"""Which of a task's sessions are fitted, by their verdicts, and the other samples that the result is also given for."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ..cautions import Caution
from ..history import TrialHistory
from ..loading.verdicts import Verdicts
from ..plan import AnalysisPlan
from ..task import Cohort, SortedTrials, TaskDefinition
from .added_models import known_models

UNUSABLE = "study.unusable"


class Samples:
    """One task's trials, sorted into cohorts.

    Attributes:
        fitted: The cohorts of the study's fit.
        set_aside: Those of the unusable sessions that it leaves out. They are fitted apart, for their people's pages.
        reasons: What became of each row, as the code of a caution.
    """

    def __init__(self, task: TaskDefinition, rows: pd.DataFrame, verdicts: Verdicts, plan: AnalysisPlan) -> None:
        self.task = task
        self._rows = rows
        self._histories: dict[object, TrialHistory] = {}
        if known_models(task, plan).keys() - task.usual_models:  # the usual ones need no history, which is large
            self._histories = {visit: task.history(of_visit) for visit, of_visit in rows.groupby("visit")}
        self._verdicts = {
            (one.participant, one.visit): found for one, found in verdicts.items() if one.task == task.name
        }
        place, sessions = pd.MultiIndex.from_frame(rows[["participant", "visit"]]).factorize()
        grades = np.array([self._verdicts[one].grade if one in self._verdicts else "" for one in sessions])[place]
        self._masks = {"all": grades != "", "not unusable": np.isin(grades, ["usable", "doubtful"])}
        self._masks["usable"] = grades == "usable"

        self.cautions = []
        left_out = (grades == "unusable") & plan.quality.leave_out
        if left_out.any() and not self._masks["not unusable"].any():
            left_out[:] = False
            if rows["participant"].nunique() > 1:
                self.cautions.append(Caution("study.all_unusable", task=task.name))
        self._own = self._masks["all"] & ~left_out
        kept = self._sorted(~left_out)
        self.fitted = kept.cohorts
        self.set_aside = self._sorted(left_out).cohorts if left_out.any() else []
        self.reasons = kept.reasons.reindex(rows.index, fill_value=UNUSABLE)
        with_fits = {person for cohort in (*self.fitted, *self.set_aside) for person in cohort.people}
        if idle := sorted(set(rows["participant"]) - with_fits):
            self.cautions.append(Caution("study.nothing_to_fit", task=task.name, people=idle))

    def others(self) -> dict[str, list[Cohort]]:
        """The cohorts of each sample that differs from the fitted one: "all", "not unusable" or "usable"."""
        seen = [self._own]
        samples = {}
        for name, mask in self._masks.items():
            if mask.any() and not any((mask == other).all() for other in seen):
                seen.append(mask)
                samples[name] = list(self._sorted(mask).cohorts)
        return samples

    def _sorted(self, kept: Array) -> SortedTrials[Cohort]:
        """Sort the `kept` rows into cohorts, each with its people's verdicts."""
        rows = self._rows if kept.all() else self._rows[kept]
        occasions = rows.groupby(["visit", "condition"])
        sorted_parts = [self.task.exclude_trials(alike, self._histories.get(visit)) for (visit, _), alike in occasions]
        cohorts = [cohort for part in sorted_parts for cohort in part.cohorts]
        unlabelled = [cohort for cohort in cohorts if not cohort.condition]
        if 0 < len(unlabelled) < len(cohorts):
            row = unlabelled[0].rows.iloc[0]
            raise UserError(f"{row['file']}, row {row['row']} has no condition, but other trials have one. Fill it in.")
        people = len({name for cohort in cohorts for name in cohort.people})
        for index, cohort in enumerate(cohorts):
            verdicts = {name: self._verdicts[name, cohort.visit] for name in cohort.quality.index}
            cohorts[index] = replace(cohort, verdicts=verdicts, people_in_study=people)
        return SortedTrials(pd.concat(part.reasons for part in sorted_parts), cohorts)
