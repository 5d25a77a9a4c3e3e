"""The plan of analysis: what is asked of which outcome. `fit` and `power` both go by it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, TypeVar

from ..stimuli.quality import QualityRules
from ..stimuli.study import Primary, Study
from .formats.rows import plain_name
from .inference.questions import BASELINE, Question
from .model import Model


class ModelFile(NamedTuple):
    """A file of models that the user has named."""

    checksum: str  # SHA-256
    models: Sequence[Model]


class Outcome(NamedTuple):
    """A parameter of a model."""

    model: str
    parameter: str


Kind = TypeVar("Kind")


@dataclass(frozen=True)
class AnalysisPlan:
    """Which outcomes lead, and which statistical contrasts are put to them."""

    primary: Primary  # [primary] of study.toml, with any options in its place
    randomised: bool = False  # chance alone put everyone in their group
    added: Sequence[Model] = ()  # the user's own models, of any task
    quality: QualityRules = field(default_factory=QualityRules)
    listed: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the groups and conditions, in the user's order
    model_file: ModelFile | None = None  # which some of the added models came from
    labels: Mapping[str, str] = field(default_factory=dict)  # of the covariates, by their names in our tables

    @classmethod
    def of(cls, study: Study | None, groups_chosen: bool = False) -> Self:
        """A study's own plan, or the default one. `groups_chosen` says that an assistant overrode the draw."""
        if study is None:
            return cls(Primary())
        randomised = study.assignment == "random" and not groups_chosen
        listed = {"group": study.groups, "condition": study.any_conditions}
        return cls(study.primary, randomised, quality=study.quality, listed=listed)

    def changed(self, **settings: object) -> Self:
        """This plan with other values under [primary]."""
        return replace(self, primary=self.primary.model_copy(update=settings))

    def with_options(self, contrast: str | None, adjust: Sequence[str] = (), separate_priors: bool = False) -> Self:
        """This plan with those of a command's options that were given. Another contrast has no direction."""
        options = {"contrast": contrast, "adjust": tuple(adjust), "separate_priors": separate_priors}
        if contrast and self.question(contrast).contrast != self._planned_contrast:
            options["direction"] = "either"
        return self.changed(**{name: value for name, value in options.items() if value})

    def leaving_out(self, wanted: bool | None) -> Self:
        """This plan with unusable sessions left out, or kept. None leaves that as it is."""
        return self if wanted is None else replace(self, quality=self.quality.model_copy(update={"leave_out": wanted}))

    def outcome(self, task: str) -> Outcome:
        """A task's primary outcome. Names of the user's own are spelled as in their model, whatever the case here."""
        name, parameter = getattr(self.primary, f"{task}_model"), getattr(self.primary, f"{task}_parameter")
        for model in self.added:
            if model.task == task and model.name.casefold() == name.casefold():
                alike = [one for one in model.names if one.casefold() == parameter.casefold()]
                return Outcome(model.name, alike[0] if len(alike) == 1 else parameter)
        return Outcome(name, parameter)

    def with_outcome(self, task: str, outcome: Outcome) -> Self:
        """This plan with another primary outcome for one task."""
        changes: dict[str, object] = {f"{task}_model": outcome.model, f"{task}_parameter": outcome.parameter}
        if outcome.parameter != self.outcome(task).parameter:
            changes |= {f"{task}_smallest_effect": 0.0, "direction": "either"}
        return self.changed(**changes)

    def added_models(self, kind: type[Kind]) -> list[Kind]:
        """The user's models of one task."""
        return [model for model in self.added if isinstance(model, kind)]

    def question(self, contrast: str) -> Question:
        """A contrast, however it was spelled, with what the plan allows for.

        Where groups were randomised, a later visit is compared given the first, and not as a change from it.
        """
        factors = [plain_name(factor) for factor in contrast.split(":")]
        contrast = ":".join(sorted(factors, key=lambda factor: factor != "group"))
        adjust = [plain_name(name) for name in self.primary.adjust]
        if self.randomised and contrast == "group:visit":
            adjust.append(BASELINE)
        return Question(contrast, tuple(dict.fromkeys(adjust)), alpha=self.primary.alpha, labels=self.labels)

    def questions(self, varying: Collection[str]) -> list[Question]:
        """The stated contrast. Without one: the mean, and whichever of group and condition are `varying`."""
        if self.primary.contrast:
            return [self.question(self.primary.contrast)]
        differences = [factor for factor in ("group", "condition") if factor in varying]
        return [self.question(contrast) for contrast in ("mean", *differences)]

    def main_question(self, varying: Collection[str], task: str = "") -> Question:
        """The question that leads the report and that `power` plans for: the first about a difference, if any is.

        Given a task, it has the plan's direction and that task's smallest effect.
        """
        questions = self.questions(varying)
        main = next((question for question in questions if question.contrast != "mean"), questions[0])
        if not task:
            return main
        sign = {"either": 0, "higher": 1, "lower": -1}[self.primary.direction]
        for factor in main.contrast.split(":"):
            levels = self.listed.get(factor)
            if levels and levels[0] != min(levels):  # a difference is taken in alphabetical order
                sign = -sign
        return replace(main, sign=sign, smallest=getattr(self.primary, f"{task}_smallest_effect"))

    @property
    def _planned_contrast(self) -> str:
        return self.main_question([factor for factor, levels in self.listed.items() if len(levels) > 1]).contrast
