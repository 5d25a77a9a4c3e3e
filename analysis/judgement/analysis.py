"""The judgement task's fits and figures, as the shared code asks for them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...stimuli.study import Study
from ..inference.claims import Measure
from ..plan import AnalysisPlan
from ..rendering.plots import Drawn
from ..task_analysis import ONSET_PLACE, PersonFit, TaskAnalysis, answer_onsets
from . import figures
from .cohort import JudgementCohort, exclude_trials
from .measures import Fits
from .methods import JudgementMethods
from .results import JudgementPerson, JudgementResults, fit_cohort
from .stakes import probit_of_share


class JudgementAnalysis(TaskAnalysis[JudgementCohort, JudgementResults]):
    person_type = JudgementPerson
    methods_type = JudgementMethods

    def primary_session(self, plan: AnalysisPlan) -> str:
        return plan.primary.judgement_session

    def fit(self, cohort: JudgementCohort, plan: AnalysisPlan) -> JudgementResults:
        return fit_cohort(Fits(cohort, plan))

    def measure(self, cohort: JudgementCohort, plan: AnalysisPlan) -> Measure:
        fits = Fits(cohort, plan)
        return fits.measure(*fits.lead)

    def figures(self, result: JudgementResults, leads: bool) -> Drawn:
        drawn: Drawn = {"curves": figures.curves(result)} if leads else {}
        choices, parameters = ("figure3", "figure5") if result.cohort.session == "1" else ("figure4", "figure7")
        drawn |= {choices: figures.choices(result.cohort), parameters: figures.parameters(result)}
        if result.cohort.session == "1":
            drawn["figure6"] = figures.model(result)
        if "separate_priors" in result.paper_cautions:
            drawn[f"{parameters}_separate_priors"] = figures.parameters(result, separate_priors=True)
        return drawn

    def person_figure(self, sessions: Sequence[PersonFit[JudgementResults]]) -> str:
        return figures.person(sessions)

    def onsets(self, trials: pd.DataFrame, study: Study) -> pd.DataFrame:
        rows = trials[trials["flash_onset"].notna()].assign(p_rew=np.nan)
        cohorts = [one for _, alike in rows.groupby("condition") for one in exclude_trials(alike).cohorts]
        for cohort in cohorts:
            fits = Fits(cohort, AnalysisPlan.of(None))
            fit = fits[fits.lead.model]
            rows.loc[cohort.rows.index, "p_rew"] = fit.predicted(cohort)
        shown = rows[[*ONSET_PLACE, "ambiguity", "win", "loss", "choice", "p_rew"]]
        shown = shown.assign(stakes=probit_of_share(*np.maximum(rows[["win", "loss"]].to_numpy().T, 0.5)))
        flash = rows["flash_onset"]
        steps = [
            shown.assign(trial_type="stakes", onset=rows["stakes_onset"], duration=flash - rows["stakes_onset"]),
            shown.assign(trial_type="gabor", onset=flash, duration=rows["duration_ms"] / 1000),
            shown.assign(trial_type="choice", onset=flash + rows["rt"], duration=0.0),
            *(shown.assign(**answer_onsets(rows, name)) for name in study.judgement.ask),
        ]
        if study.judgement.tests_with_feedback:
            feedback = {"onset": rows["feedback_onset"], "duration": study.judgement.feedback_s}
            steps.append(shown.assign(trial_type="feedback", **feedback, value=rows["outcome"]))
        return pd.concat(steps).dropna(subset="onset").round({"onset": 4, "duration": 4})
