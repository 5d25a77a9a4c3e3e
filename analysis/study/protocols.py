"""Whether runs were alike enough to be fitted together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from ...stimuli.study import Event, Materials, Study
from ..formats.records import RunRecord

Protocol = dict[str, object]
_STILL_THE_SAME_EVENT = 0.75  # likeness of two wordings


@dataclass(frozen=True)
class Difference:
    name: str  # as `pool` in study.toml takes it
    told: str


@dataclass(frozen=True, eq=False)
class _EventList:
    """Equal to another that differs only in its order, or in how a few events are worded."""

    events: Sequence[Event]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _EventList) or len(self.events) != len(other.events):
            return False
        ours, theirs = set(self.events) - set(other.events), set(other.events) - set(self.events)
        return all(any(_reworded(event, candidate) for candidate in theirs) for event in ours)


def _reworded(one: Event, other: Event) -> bool:
    alike = SequenceMatcher(None, one.text, other.text).ratio() >= _STILL_THE_SAME_EVENT
    return alike and one.model_copy(update={"text": other.text}) == other


def protocol(study: Study, materials: Materials, task: str, visit: int) -> Protocol:
    """Everything that bears on a run's results. Wording does not."""
    found = study.protocol(task) | {f"events of visit {visit}": _EventList(materials.events)}
    for name, questionnaire in materials.questionnaires.items():
        scoring = [(item.scale, item.reverse) for item in questionnaire.items], list(questionnaire.options.values())
        found[f"items of {name}"] = scoring
    return found


def of_runs(runs: Sequence[RunRecord]) -> dict[str, Protocol]:
    return {run.stem: protocol(run.settings, run.materials, run.task, run.visit) for run in runs}


def differences(protocols: Mapping[str, Protocol]) -> list[Difference]:
    """Each setting that differs among these labelled protocols."""
    found = []
    for name in dict.fromkeys(name for settings in protocols.values() for name in settings):
        variants: list[tuple[object, list[str]]] = []
        for label, settings in protocols.items():
            if name not in settings:
                continue
            if same := [labels for value, labels in variants if value == settings[name]]:
                same[0].append(label)
            else:
                variants.append((settings[name], [label]))
        if len(variants) > 1:
            told = [
                f"{f'version {number}' if ' of ' in name else value} for {_some(labels)}"
                for number, (value, labels) in enumerate(variants, 1)
            ]
            found.append(Difference(name.partition(" of ")[0], f"The protocol differs in {name}: {'; '.join(told)}."))
    return found


def _some(labels: list[str]) -> str:
    return ", ".join(labels) if len(labels) <= 3 else f"{', '.join(labels[:2])} and {len(labels) - 2} more"
