"""How the plan of analysis, and people's groups, changed after the first run; and each look at a blind study."""

from dataclasses import replace
from datetime import date
from itertools import chain, pairwise
from typing import Literal

from ...stimuli.errors import UserError
from ..cautions import Caution
from ..loading.dataset import Dataset
from ..plan import AnalysisPlan
from ..store.history import note_look
from ..store.log import Look, PlanOfAnalysis, now, planned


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
    if dataset.sources and plan.quality.leave_out != dataset.settings.quality.leave_out:
        changes.append(Caution("study.rule_chosen", left_out=plan.quality.leave_out))
    for source in dataset.sources:
        if source.history.looks:
            changes.append(Caution("study.looks", looks=source.history.looks))
    for person in dataset.people.values():
        changes += [Caution("study.regrouped", person=person.participant, change=one) for one in person.regrouped]
        changes += [Caution("study.reassigned", person=person.participant, change=one) for one in person.reassigned]
    return tuple(changes)


def _differences(before: PlanOfAnalysis, after: PlanOfAnalysis, withdrawn: frozenset[str]) -> dict[str, list]:
    return {
        "settings": before.changes_to(after),
        "excluded": sorted(set(after.excluded) - set(before.excluded) - withdrawn),
        "included": sorted(set(before.excluded) - set(after.excluded) - withdrawn),
    }


def with_look(dataset: Dataset, how: Literal["fit", "export", "notebook"]) -> Dataset:
    """Log a look at each blind study in the data, and add it to the dataset. Pilots and rehearsals do not count."""
    real = {name for trials in dataset.trials.values() for name in trials["participant"][~trials["pilot"]].unique()}
    sources = []
    for source in dataset.sources:
        if source.snapshot.study.blind and real and not source.lends_only_its_plan:
            look = Look(day=date.today(), at=now(), how=how, people=len(real))
            looks = [*source.snapshot.history.looks, look]
            note_look(source.snapshot, look)
            source = replace(source, history=source.history.model_copy(update={"looks": looks}))
        sources.append(source)
    return replace(dataset, sources=sources)


def refuse_differing_plans(dataset: Dataset) -> None:
    """Refuse to fit studies together if their plans differ. It applies where --study has not chosen one."""
    plans = []
    for study in dataset.studies:
        order = {"groups": study.groups, "conditions": study.any_conditions}  # which a direction speaks of
        plan = planned(study) | {"assignment": study.assignment}
        plans.append(plan | (order if study.primary.direction != "either" else {}))
    differing = [
        name for name in dict.fromkeys(chain(*plans)) if any(one.get(name) != plans[0].get(name) for one in plans)
    ]
    if differing := [name for name in differing if name not in ("people", "pool", "blind")]:
        roots = " and ".join(str(source.snapshot.folder.root) for source in dataset.sources)
        raise UserError(
            f"The plans of analysis of {roots} differ in: {', '.join(differing)}. Add --study with the folder whose "
            "plan is to be followed.",
            "settings",
        )
