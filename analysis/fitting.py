"""From a dataset to results: every visit of each task, on its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd
from threadpoolctl import threadpool_limits

from ..stimuli.basics import Task
from ..stimuli.errors import UserError
from . import mood
from .arrays import labelled
from .belief import results as belief
from .belief.models import BeliefModel
from .belief.results import BeliefResults
from .formats.dataset import Dataset
from .judgement import results as judgement
from .judgement.models import JudgementModel
from .judgement.results import JudgementResults

# Told what is being done, how many steps are finished, and how many there are.
Progress = Callable[[str, int, int], None]
Tables = dict[str, pd.DataFrame]


def silent(_what: str, _done: int, _total: int) -> None:
    """Show no progress."""


@dataclass
class Results:
    belief: list[BeliefResults] = field(default_factory=list)
    judgement: list[JudgementResults] = field(default_factory=list)
    mood: dict[int, Tables] = field(default_factory=dict)
    tables: Tables = field(default_factory=dict)  # by file name, with every visit

    def last_session(self, visit: int) -> JudgementResults | None:
        return next((results for results in reversed(self.judgement) if results.visit == visit), None)


@threadpool_limits.wrap(limits=1, user_api="blas")  # many small matrices: threads only cost
def analyse(
    dataset: Dataset, added: Sequence[BeliefModel | JudgementModel] = (), progress: Progress = silent
) -> Results:
    results, primary = Results(), dataset.settings.primary
    visits: list[tuple[Task, int]] = [
        (task, visit) for task, trials in dataset.trials.items() for visit in sorted(set(trials["visit"]))
    ]
    for done, (task, visit) in enumerate(visits):
        progress(f"Fitting the {task} task", done, len(visits))
        rows, flags = dataset.rows(task, visit), dataset.flags(task, visit)
        if task == "belief":
            models = [model for model in added if isinstance(model, BeliefModel)]
            found = belief.analyse(visit, rows, flags, primary, results.belief, models)
            new = [found] if found else []
            results.belief += new
        else:
            models = [model for model in added if isinstance(model, JudgementModel)]
            new = judgement.analyse(visit, rows, flags, primary, results.judgement, models)
            results.judgement += new
            if len(scored := mood.scores(dataset.runs_of(task, visit))):
                results.mood[visit] = mood.tables(scored, results.last_session(visit))
                _append(results.tables, "mood", visit, [results.mood[visit]])
        _append(results.tables, task, visit, (one.tables() for one in new))
        fitted = {person for one in new for person in one.cohort.people}
        if idle := sorted(set(rows["participant"]) - fitted):
            dataset.notes.append(f"No {task} trial of visit {visit} can be fitted for: {', '.join(idle)}.")
    if not results.belief and not results.judgement:
        raise UserError("There is nothing to fit: every trial is practice, missing or otherwise left out.")
    return results


def _append(tables: Tables, prefix: str, visit: int, more: Iterable[Tables]) -> None:
    for some in more:
        for name, table in some.items():
            name, table = f"{prefix}_{name}", labelled(table, "visit", visit)
            if name not in tables or tables[name].empty:
                tables[name] = table
            elif len(table):
                tables[name] = pd.concat([tables[name], table], ignore_index=True)
