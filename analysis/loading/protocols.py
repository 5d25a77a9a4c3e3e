"""Whether runs were alike enough to be fitted together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...stimuli.questionnaires.design import normalise
from ...stimuli.study import Materials, Study
from ...stimuli.tasks import Task
from ..cautions import Caution
from ..store.records import RunRecord
from .tasks import TASKS

# By each setting's dotted name. Materials are named as in "items of phq", and their values are not for showing.
Protocol = dict[str, object]


@dataclass(frozen=True)
class Difference:
    name: str  # as `pool` in study.toml takes it
    caution: Caution


def protocol(study: Study, materials: Materials, task: Task, visit: int) -> Protocol:
    """Everything that bears on a run's results. The wording of instructions does not, but that of items does."""
    settings = study.protocol(task) | TASKS[task].protocol(materials, visit)
    for name, questionnaire in materials.questionnaires.items():
        scoring = sorted((normalise(item.scale), item.reverse) for item in questionnaire.items)
        settings[f"items of {name}"] = scoring, sorted(questionnaire.options.values())
        items = {normalise(item.text): (normalise(item.scale), item.reverse) for item in questionnaire.items}
        options = {normalise(label): score for label, score in questionnaire.options.items()}
        settings[f"items of {name} in {study.language}"] = items, options
    return settings


def of_runs(runs: Sequence[RunRecord]) -> dict[str, Protocol]:
    """Each run's protocol, by the name of its files."""
    return {run.stem: protocol(run.settings, run.materials, run.task, run.visit) for run in runs}


def differences(protocols: Mapping[str, Protocol]) -> list[Difference]:
    """Each setting that differs among these labelled protocols."""
    differing = []
    for name in dict.fromkeys(name for settings in protocols.values() for name in settings):
        values: list[object] = []
        runs: list[list[str]] = []  # that have each of the values
        for label, settings in protocols.items():
            if name in settings:
                if settings[name] not in values:
                    values.append(settings[name])
                    runs.append([])
                runs[values.index(settings[name])].append(label)
        if len(values) > 1:
            pooled_as, of_materials, _ = name.partition(" of ")
            caution = Caution("study.protocol_differs", name=name, values=None if of_materials else values, runs=runs)
            differing.append(Difference(pooled_as, caution))
    return differing
