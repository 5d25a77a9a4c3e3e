"""What a preregistration fixes, and how a study then departed from it."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from ...stimuli.study import Materials, Study
from ..loading.dataset import Dataset
from ..loading.materials import read_materials
from ..plan import AnalysisPlan
from ..store.checksums import sha256
from ..store.log import Registration, planned
from ..store.snapshot import Snapshot

_DESIGN = {"groups", "assignment", "tasks", "visits", "conditions", "debriefing"}


def settings_of(study: Study) -> dict[str, object]:
    """The design, the procedure and the plan of analysis, by dotted names. None of it names a person or a file."""
    settings = study.model_dump(include=_DESIGN) | planned(study) | _of_a_run(study)
    return json.loads(json.dumps({name: value for name, value in settings.items() if _applies(study, name)}))


def _applies(study: Study, name: str) -> bool:
    return study.applies(name) and study.applies(f"primary.{name}")


def _of_a_run(study: Study) -> dict[str, object]:
    """The settings of the procedure, including later passes and questions, in which pooled runs may differ."""
    settings: dict[str, object] = {
        "questionnaires": [f"{name} ({', '.join(asking.when)})" for name, asking in study.questionnaires.items()]
    }
    for task in study.tasks:
        design = study.design(task).model_dump(mode="json", exclude={"events", "sensor_patch"})
        settings |= study.protocol(task) | {f"{task}.{name}": value for name, value in design.items()}
    return settings


def _of_materials(task: str, materials: Materials, visit: int) -> dict[str, object]:
    """A checksum of the events and of the questionnaires' items."""
    shown = materials.model_dump_json(exclude={"texts"}, exclude_defaults=True)
    return {f"materials.{task}.{visit}": sha256(shown.encode())[:16]}


def _of_models(plan: AnalysisPlan) -> dict[str, object]:
    return {"models": plan.model_file.checksum} if plan.model_file else {}


def registration_of(snapshot: Snapshot, plan: AnalysisPlan) -> Registration:
    """The study's plan as it stands today."""
    study = snapshot.study
    runs = [run for run in snapshot.runs if not run.pilot]
    settings = settings_of(study) | _of_models(plan)
    for task, visit in study.slots:
        settings |= _of_materials(task, read_materials(snapshot.folder.root, study, task, visit, runs), visit)
    return Registration(day=date.today(), runs=len(runs), settings=settings)


@dataclass(frozen=True)
class Departure:
    """A setting whose actual value differs from the preregistered one."""

    setting: str
    registered: object
    actual: object
    runs: int = 0  # how many runs had the actual value, for a setting of the procedure


def registered(dataset: Dataset) -> Registration | None:
    """The preregistration that counts: the last before any data, so that drafts do not, or else the earliest."""
    written = [one for source in dataset.sources[:1] for one in source.history.registrations]
    before = [one for one in written if not one.runs]
    return next(iter([*reversed(before), *written]), None)


def departures(registration: Registration, dataset: Dataset, plan: AnalysisPlan) -> Iterator[Departure]:
    """Each departure from the preregistration: in this fit's design and analysis, then in the runs' procedure."""
    stated = settings_of(Study(seed=0)) | registration.settings  # a setting that came later had its default then
    study = dataset.settings.model_copy(update={"primary": plan.primary, "quality": plan.quality})
    of_runs = _of_a_run(study)
    for name, value in settings_of(study).items():
        if name in stated and name not in of_runs and value != stated[name]:
            yield Departure(name, stated[name], value)
    if stated.get("models") != _of_models(plan).get("models"):
        yield Departure("models", stated.get("models"), _of_models(plan).get("models"))
    runs_with: Counter[tuple[str, str]] = Counter()
    for run in dataset.runs:
        settings = run.settings.model_copy(update={"tasks": (run.task,)})
        for name, value in (_of_a_run(settings) | _of_materials(run.task, run.materials, run.visit)).items():
            if name in stated and value != stated[name]:
                runs_with[name, json.dumps(value)] += 1
    for (name, value), count in runs_with.items():
        yield Departure(name, stated[name], json.loads(value), count)
