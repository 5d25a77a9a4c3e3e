"""The belief task's fits and figures, as the shared code asks for them."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.study import Study
from ..inference.claims import Measure
from ..plan import AnalysisPlan
from ..rendering.plots import Drawn
from ..task_analysis import ONSET_PLACE, PersonFit, TaskAnalysis, answer_onsets
from . import figures
from .adjusted_results import AdjustedResults, BeliefPerson
from .classic_results import ClassicResults
from .cohort import BeliefCohort, exclude_trials
from .measures import Fits
from .methods import BeliefMethods
from .models import M2, BeliefModel
from .paper_results import PaperResults


class BeliefAnalysis(TaskAnalysis[BeliefCohort, AdjustedResults]):
    person_type = BeliefPerson
    methods_type = BeliefMethods

    def fit(self, cohort: BeliefCohort, plan: AnalysisPlan) -> AdjustedResults:
        results = ClassicResults if cohort.classic else PaperResults
        return results(Fits(cohort, plan.added_models(BeliefModel)), plan.outcome("belief"))

    def measure(self, cohort: BeliefCohort, plan: AnalysisPlan) -> Measure:
        return Fits(cohort, plan.added_models(BeliefModel)).leading(plan.outcome("belief"))

    def measures_in(self, cohort: BeliefCohort, plan: AnalysisPlan, samples: Sequence[Array]) -> list[Measure]:
        fits = Fits(cohort, plan.added_models(BeliefModel))
        return [replace(fits, studies=sample).leading(plan.outcome("belief")) for sample in samples]

    def figures(self, result: AdjustedResults, leads: bool) -> Drawn:
        drawn: Drawn = {"predictions": figures.predictions(result)} if result.has_adjusted else {}
        if isinstance(result, PaperResults):
            drawn |= {"figure2": figures.figure_2(result), "figure3": figures.figure_3(result)}
        return drawn

    def person_figure(self, sessions: Sequence[PersonFit[AdjustedResults]]) -> str:
        (person,) = sessions
        return figures.person(person.result, person.index)

    def onsets(self, trials: pd.DataFrame, study: Study) -> pd.DataFrame:
        """A row for each step of each event. An event's regressors are repeated on all its steps, in every pass."""
        design = study.belief
        # The rate stands alone until the next step, or else for its set time.
        onsets = trials[[f"{step}_onset" for step in design.steps]]
        next_onset = onsets.where(onsets.gt(trials["br_onset"], axis=0)).min(axis=1)
        trials = trials.assign(br_rt=(next_onset - trials["br_onset"]).round(4).fillna(design.base_rate_s))
        place = trials[[*ONSET_PLACE, "event", *(["condition"] if trials["condition"].nunique() > 1 else [])]]
        steps = pd.concat(place.assign(**answer_onsets(trials, step)) for step in design.steps).dropna(subset="onset")
        regressors = []
        for _, rows in trials.groupby("condition"):
            regressors += [_regressors(cohort) for cohort in exclude_trials(rows).cohorts]
        return steps.join(pd.concat(regressors), on=["participant", "event"]) if regressors else steps


def _regressors(cohort: BeliefCohort) -> pd.DataFrame:
    """The BIDS regressors of each trial, indexed by person and event."""
    fits = Fits(cohort)
    updates = cohort.updates
    columns = {
        "news": updates.trials.valence,
        "estimation_error": updates.trials.error,
        "update": updates.update,
    }
    if not cohort.classic:
        columns["personal_knowledge"] = updates.trials.personal
        columns["bayesian_update"] = updates.trials.bayes_update
        columns["m2_update"] = fits.predicted(M2)
    index = pd.MultiIndex.from_frame(cohort.rows[["participant", "event"]])
    return pd.DataFrame({name: values[updates.answered] for name, values in columns.items()}, index)
