"""How the plan of analysis, and people's groups, changed after the first run."""

from itertools import pairwise

from ..cautions import Caution
from ..plan import AnalysisPlan
from ..store.records import PlanOfAnalysis
from .dataset import Dataset


def changes_of_plan(dataset: Dataset, plan: AnalysisPlan) -> tuple[Caution, ...]:
    """Each change that a reader of the results should know of. Nothing is told of someone who withdrew."""
    changes = []
    for source in dataset.sources:
        plans = source.history.plans
        for before, after in pairwise(plans):
            differences = _differences(before, after, source.snapshot.withdrawn)
            if any(differences.values()):
                changes.append(Caution("study.plan_changed", first=plans[0].day, by=after.day, **differences))
    stored = dataset.settings.primary
    if dataset.sources and (plan.primary.contrast, plan.primary.adjust) != (stored.contrast, stored.adjust):
        changes.append(Caution("study.contrast_chosen"))
    for person in dataset.people.values():
        changes += [Caution("study.regrouped", person=person.participant, change=one) for one in person.regrouped]
    return tuple(changes)


def _differences(before: PlanOfAnalysis, after: PlanOfAnalysis, withdrawn: frozenset[str]) -> dict[str, list]:
    settings = [(name, before.primary.get(name), value) for name, value in after.primary.items()]
    return {
        "settings": [(name, old, new) for name, old, new in settings if old != new],
        "excluded": sorted(set(after.excluded) - set(before.excluded) - withdrawn),
        "included": sorted(set(before.excluded) - set(after.excluded) - withdrawn),
    }
