"""study.toml: its settings, their checks, and the commented file that `init` writes."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from ...stimuli.basics import TASKS, Many, Settings, Task, Word, derive_seed
from ...stimuli.belief_design import BeliefDesign
from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.judgement_design import JudgementDesign
from ...stimuli.keys import KeyMap
from ...stimuli.mood import MoodDesign
from ...stimuli.payment import PaymentRules
from ..belief.models import MODELS as BELIEF_MODELS
from ..judgement.models import REPORTED
from .files import flatten, read_toml, validate

FILE_NAME = "study.toml"


class PrimaryOutcomes(Settings):
    belief_model: str = Field(
        default="m2_alpha+A", description="These outcomes lead the study's report; the rest is labelled exploratory."
    )
    belief_parameter: str = Field(default="A", description="S, alpha, A or W, if the model has it.")
    judgement_session: Word[Literal["1", "3"]] = Field(default="3", description='"1" or "3".')
    judgement_model: Word[Literal["no_lapse", "lapse", "stake_weight"]] = Field(
        default="stake_weight",
        description='"stake_weight", or the paper\'s "lapse" or "no_lapse". Those two distort net_bias\n'
        "for people who follow the stakes less than is ideal, as real people do.",
    )
    judgement_parameter: Word[str] = Field(
        default="net_bias", description="net_bias, sigma, delta, c_loss, lapse or stake_weight, if the model has it."
    )

    @model_validator(mode="after")
    def _outcomes_exist(self) -> Self:
        free = {model.name: list(model.priors) for model in BELIEF_MODELS if model.priors}
        for setting, known in (
            ("belief_model", list(free)),
            ("belief_parameter", free.get(self.belief_model, [])),
            ("judgement_parameter", REPORTED[self.judgement_model]),
        ):
            if (value := getattr(self, setting)) not in known:
                raise ValueError(f"{setting} cannot be '{value}' with this model. {did_you_mean(value, known)[:-1]}")
        if self.judgement_session == "1" and {self.judgement_model, self.judgement_parameter} & {
            "stake_weight",
            "c_loss",
        }:
            raise ValueError('session 1 has fixed stakes, and so no stake_weight or c_loss. Use "lapse" or "no_lapse"')
        return self

    def model(self, task: Task) -> str:
        return self.belief_model if task == "belief" else self.judgement_model


class Study(Settings):
    seed: int = Field(ge=0, description="Decides the assignment and every schedule. Do not change it once data exist.")
    language: Word[str] = Field(
        default="en",
        description='"en", "de", or a language of your own in this folder\'s texts/ (see `valencelab texts`).',
    )
    font: str = Field(default="", description='A .ttf or .otf file, for scripts that our font lacks; "" for ours.')
    groups: Many[str] = Field(
        default=(), description='As ["pleasant", "unpleasant"]. Crossed with the WIN side in balanced blocks.'
    )
    tasks: Many[Word[Task]] = Field(default=TASKS, min_length=1, description="The tasks that each person does.")
    visits: int = Field(default=1, ge=1, le=99, description="How often each person does them.")
    debriefing: Word[Literal["task", "study"]] = Field(
        default="task", description='"task": after the last visit of each task. "study": once every task is done.'
    )
    excluded: dict[str, str] = Field(
        default={}, description='People left out of the fits, one a line, as: p007 = "fell asleep". Frees their place.'
    )
    keys: KeyMap = KeyMap()
    belief: BeliefDesign = BeliefDesign()
    judgement: JudgementDesign = JudgementDesign()
    payment: PaymentRules = PaymentRules()
    mood: MoodDesign = MoodDesign()
    primary: PrimaryOutcomes = PrimaryOutcomes()

    @model_validator(mode="after")
    def _labels_are_clear(self) -> Self:
        folded = [group.casefold() for group in self.groups]
        if len(set(folded)) < len(folded) or {"", "all", "na", "n/a"} & set(folded):
            raise ValueError('groups must differ from each other, and none may be "", "NA" or "all"')
        if any(group != " ".join(group.split()) for group in self.groups):
            raise ValueError("groups must not hold line breaks or spare spaces")
        if unexplained := [person for person, reason in self.excluded.items() if not reason.strip()]:
            raise ValueError(f"excluded.{unexplained[0]} needs a reason")
        return self

    def run_seed(self, participant: str, task: Task, visit: int) -> int:
        return derive_seed(self.seed, participant.casefold(), task, visit)

    def exclusion(self, participant: str) -> str:
        """The reason, or "" for someone who is included."""
        return {person.casefold(): why for person, why in self.excluded.items()}.get(participant.casefold(), "")

    def protocol(self, task: Task) -> dict[str, Any]:
        """The settings that shape what a participant meets in this task."""
        parts = {"seed", "language", "groups", "keys", task, *(("payment", "mood") if task == "judgement" else ())}
        return flatten(self.model_dump(mode="json", include=parts))


def read_study(folder: Path) -> Study:
    path = folder / FILE_NAME
    if not path.is_file():
        raise UserError(f"{folder.resolve()} has no {FILE_NAME}. Name a study folder, or make one: valencelab init DIR")
    return validate(read_toml(path), Study, path)


def commented_toml(study: Study) -> str:
    lines = ["# A valencelab study. A setting that you delete takes its default."]

    def write(settings: BaseModel) -> None:
        for name, field in type(settings).model_fields.items():
            value = getattr(settings, name)
            comment = [f"# {line}" for line in (field.description or "").splitlines()]
            if isinstance(value, BaseModel):
                lines.extend(["", "", f"[{name}]"])
                write(value)
            elif isinstance(value, dict):
                lines.extend(["", "", f"[{name}]", *comment, *(f"{_toml(k)} = {_toml(v)}" for k, v in value.items())])
            else:
                lines.extend(["", *comment, f"{name} = {_toml(value)}"])

    write(study)
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
