"""Simulated studies for planning, and the workers that run them."""

import signal
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from ...stimuli.basics import Array, derive_seed
from ...stimuli.belief_design import Event
from ..belief import participants as belief
from ..belief.cohort import Updates
from ..fitting import Progress
from ..formats.study import Study
from ..judgement import participants as judgement
from ..judgement.fitting import Choices
from ..judgement.models import JudgementModel, models_for

Done = TypeVar("Done")


@dataclass(frozen=True)
class Plan:
    study: Study
    events: tuple[Event, ...]
    seed: int

    def seeds(self, label: object, study_number: int, people: int) -> list[int]:
        return [derive_seed(self.seed, label, study_number, person) for person in range(people)]

    def belief_updates(self, population: belief.BeliefPopulation, seeds: list[int]) -> tuple[Updates, Array]:
        """What a fit would get from these people, and their true parameters."""
        played = belief.play(self.study.belief, self.events, population, seeds, "main")
        return Updates.screened(played.trials, played.e2, np.ones(played.e2.shape, bool)), played.people.parameters

    @property
    def judgement_models(self) -> dict[str, JudgementModel]:
        varied = self.study.primary.judgement_session == "3"
        return {model.name: model for model in models_for(varied, varied and bool(self.study.judgement.low_contrast))}

    def judgement_choices(self, model: JudgementModel, parameters: Array, seeds: list[int]) -> Choices:
        study = self.study
        return judgement.play(study.judgement, model, parameters, study.seed, seeds, study.primary.judgement_session)[0]

    def with_trials(self, task: str, trials: int) -> "Plan":
        name = "trials" if task == "belief" else f"session{self.study.primary.judgement_session}_trials"
        design = getattr(self.study, task).model_copy(update={name: trials})
        return replace(self, study=self.study.model_copy(update={task: design}))

    def trials(self, task: str) -> int:
        return (
            self.study.belief.trials
            if task == "belief"
            else self.study.judgement.length(self.study.primary.judgement_session)
        )


def in_parallel(jobs: Sequence[Callable[[], Done]], workers: int | None, progress: Progress) -> list[Done]:
    """In the jobs' own order. Each has its own seeds, so the number of workers changes no result."""
    done: list[Done] = []
    progress("Simulating", 0, len(jobs))
    # Ctrl-C is for the parent alone, which then stops the workers.
    config = parallel_config("loky", initializer=partial(signal.signal, signal.SIGINT, signal.SIG_IGN))
    with config, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ tasks", module="joblib")  # that Ctrl-C cancelled some
        results: Any = Parallel(workers or -1, return_as="generator")(map(delayed(_alone), jobs))
        with closing(results):
            for result in results:
                done.append(result)
                progress("Simulating", len(done), len(jobs))
    return done


def _alone(job: Callable[[], Done]) -> Done:
    with threadpool_limits(1, "blas"):
        return job()
