"""A preregistration: the manuscript's Methods in the future tense.

A small study is simulated and analysed, so that the document describes what `fit` really does with this design.
"""

import math
from pathlib import Path

from ...stimuli.basics import generator
from ...stimuli.errors import UserError
from ...stimuli.tasks import Task
from ..formats.options import Options
from ..history import MissingColumn
from ..inference.validation import checked
from ..loading.dataset import Dataset
from ..loading.loader import of_table
from ..loading.materials import read_materials
from ..loading.tasks import TASKS
from ..plan import AnalysisPlan
from ..planning.api import simulate
from ..rendering import word
from ..rendering.templates import render
from ..rendering.tense import FUTURE
from ..store.folder import StudyFolder
from ..store.history import note_registration
from ..store.output import OutputFolder
from ..store.snapshot import Snapshot
from ..study.added_models import with_models
from ..study.fitting import analyse
from ..study.registration import registration_of
from ..study.result import StudyResult
from .study_pages import TaskPart

_DOCUMENT = "preregistration.docx"


@checked
def preregister(study: str | Path, out: str | Path, *, models: str | Path | None = None) -> Path:
    """Write a study's preregistration, and keep its plan in the study's log.

    Args:
        study: The study folder.
        out: The folder to write into.
        models: A Python file that holds models of your own. It is run, and the document gives its checksum.

    Returns:
        The path of preregistration.docx. Beside it are the same as HTML, and plan.json, whose checksum it states.
    """
    folder = StudyFolder(Path(study))
    settings = folder.settings()
    output = OutputFolder(Path(out), "preregister", front=_DOCUMENT)
    snapshot = Snapshot(folder)
    plan = with_models(AnalysisPlan.of(settings), (), models)
    registration = registration_of(snapshot, plan)
    parts = [_rehearsed(snapshot, task, plan) for task in settings.tasks]
    page = render("report/preregistration.html", study=settings, parts=parts, registration=registration, t=FUTURE)
    output.add(_DOCUMENT, word.document(page))
    output.add("preregistration.html", page)
    output.add("plan.json", registration.text)
    output.save()
    note_registration(snapshot, registration)
    return output.root / _DOCUMENT


def _rehearsed(snapshot: Snapshot, task: Task, plan: AnalysisPlan) -> TaskPart:
    """Simulate and analyse a small study of one task. A contrast that the design cannot test is refused."""
    root = snapshot.folder.root
    study = snapshot.study
    trials = simulate(
        task, max(12, 2 * len(study.cells)), study=root, population=TASKS[task].simulation().population_type()
    )
    result, stand_ins = _analysed(of_table(trials, task, Options(), every_column=True), task, plan.leaving_out(False))
    main = result.tasks[0].main
    if main.result.test != "none" and math.isnan(main.result.p):
        raise UserError(
            f"The contrast '{main.question.contrast}' could not be tested in the {task} task of this design. Check "
            "groups, visits, conditions and [primary] in study.toml.",
            "settings",
        )
    earlier = [run for run in snapshot.runs if not run.pilot]  # a study with data keeps the lists that it has shown
    materials = [read_materials(root, study, task, visit, earlier) for visit in range(1, study.visits + 1)]
    return TaskPart(result, result.tasks[0], [study], materials, stand_ins)


def _analysed(dataset: Dataset, task: Task, plan: AnalysisPlan) -> tuple[StudyResult, list[str]]:
    """Analyse simulated trials, with random numbers for any absent column that a model reads. Also names those."""
    rows = dataset.trials[task]
    stand_ins = []
    while True:
        try:
            return analyse(dataset, plan), stand_ins
        except MissingColumn as error:
            if error.column in stand_ins:
                raise
            stand_ins.append(error.column)
            rows[error.column] = generator(error.column).uniform(1, 2, len(rows))
