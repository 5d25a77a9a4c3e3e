"""Every setting of study.toml, and the materials that a run is given."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .assignment import Cell, cells
from .basics import Design, Many, Settings, Word, derive_seed, other_side
from .belief.design import BeliefDesign, BeliefOutcome, Event
from .belief.steps import RATINGS, STEPS
from .errors import UserError, did_you_mean
from .ids import Id
from .judgement.design import JudgementDesign, JudgementOutcome
from .judgement.payment import PaymentRules
from .keys import KeyMap
from .markers import MarkerSettings
from .quality import QualityRules
from .questionnaires.design import MoodDesign, Questionnaire, QuestionnaireEntry
from .questions import TrialQuestion
from .tasks import TASK_NAMES, Task
from .wording import Wording

# Spreadsheets and statistics programs read these as "missing", and "all" stands for everyone in our tables.
NO_LABELS = ("", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", ".", "-", "–", "—", "all")
# Prefixes of the sections and settings that only one task uses.
_OF_ONE_TASK = {
    "belief": ("belief", "primary.belief", "quality.belief"),
    "judgement": (
        "judgement",
        "payment",
        "mood",
        "keys.rew",
        "keys.safe",
        "primary.judgement",
        "primary.separate",
        "quality.judgement",
        "win_side",
    ),
}
MOST_GROUPS = 8  # the most that a fit compares


class Primary(JudgementOutcome, BeliefOutcome):
    """[primary] in study.toml: the outcomes and the statistical contrast that lead the report."""

    contrast: str = Field(
        default="",
        description='The study\'s question: "mean", "group", "visit", "condition", "group:visit", "group:condition"\n'
        'or a covariate\'s name. "" asks about the mean, and about any groups and conditions.',
    )
    adjust: Many[str] = Field(default=(), description='Covariates to allow for, as ["age", "sex"].')
    alpha: float = Field(default=0.05, gt=0, le=0.2, description="The level of the tests. Intervals stay at 95%.")
    direction: Word[Literal["either", "higher", "lower"]] = Field(
        default="either",
        description='"higher" or "lower" makes the test one-tailed. It speaks of the group or condition\n'
        "that you listed first, of the later visit, of a higher score, or of the mean.",
    )
    people: int = Field(default=0, ge=0, description="How many you plan to test, all groups together; 0 for no plan.")


# The Methods always describe these in sentences of their own.
_DESCRIBED_IN_FULL = ("belief.protocol", "belief.passes", "belief.wording", "belief.conditions", "judgement.ask")
_DESCRIBED_IN_FULL += ("mood.items", "payment.total_format", "payment.decimals")


class Study(Settings):
    """The whole of study.toml."""

    seed: int = Field(ge=0, description="Decides the assignment and every schedule. Do not change it once data exist.")
    language: Word[str] = Field(
        default="en",
        description='"en", "de", or a language of your own in this folder\'s texts/ (see `valencelab texts`).',
    )
    font: str = Field(default="", description='A .ttf or .otf file, for scripts that our font lacks; "" for ours.')
    groups: Many[str] = Field(default=(), description='As ["pleasant", "unpleasant"], or ["patient", "control"].')
    assignment: Word[Literal["random", "given"]] = Field(
        default="random",
        description='"random" deals the groups out in balanced blocks. "given" is for groups that people already\n'
        "belong to, such as a diagnosis: enrolment asks for it.",
    )
    blind: bool = Field(
        default=False,
        description="Hide groups, conditions and outcomes everywhere, until `fit --unblind`. Each look is dated.",
    )
    tasks: Many[Word[Task]] = Field(default=TASK_NAMES, min_length=1, description="The tasks that each person does.")
    visits: int = Field(default=1, ge=1, le=99, description="How often each person does them.")
    conditions: Many[str] = Field(
        default=(), description='For a crossover, one for each visit, as ["drug", "placebo"]. Orders are balanced.'
    )
    comprehension: bool = Field(
        default=True,
        description="Ask questions about the instructions, and repeat a failed practice. The papers did neither.",
    )
    debriefing: Word[Literal["task", "study"]] = Field(
        default="study",
        description='"study": once every task is done. "task": after the last visit of each task, which can\n'
        "colour the next one.",
    )
    pool: Many[str] = Field(
        default=(), description='Settings in which runs may differ and still be fitted together, as ["language"].'
    )
    excluded: dict[str, str] = Field(
        default={}, description='People left out of the fits, one a line, as: p007 = "fell asleep".'
    )
    keys: KeyMap = KeyMap()
    belief: BeliefDesign = BeliefDesign()
    judgement: JudgementDesign = JudgementDesign()
    payment: PaymentRules = PaymentRules()
    mood: MoodDesign = MoodDesign()
    questionnaires: dict[str, QuestionnaireEntry] = Field(
        default={},
        description='One a line, as: phq = { file = "phq.toml", when = ["visit"], alert = { "9" = 1 } }\n'
        "The manual's page on questionnaires describes the file.",
    )
    questions: dict[Word[str], TrialQuestion] = Field(
        default={},
        description="Ratings for belief.passes or judgement.ask, one a line. Each gets a column of its name, as:\n"
        'relief = { text = "How relieved are you?", ends = ["Not at all", "Very"], points = 6 }',
    )
    markers: MarkerSettings = MarkerSettings()
    quality: QualityRules = QualityRules()
    primary: Primary = Primary()

    @model_validator(mode="after")
    def _labels_are_clear(self) -> Self:
        labelled = {"groups": self.groups, "conditions": self.conditions, "belief.conditions": self.belief.conditions}
        for setting, labels in labelled.items():
            folded = [label.casefold() for label in labels]
            if len(set(folded)) < len(folded):
                raise ValueError(f"{setting} must differ from each other")
            for label in labels:
                if label.casefold() in NO_LABELS:
                    raise ValueError(f"{setting} cannot hold '{label}', which tables read as missing or as everyone")
                if label != " ".join(label.split()):
                    raise ValueError(f"{setting} must not hold line breaks or spare spaces")
        if self.conditions and not 1 < len(self.conditions) == self.visits:
            raise ValueError("conditions needs at least two, and visits must be their number")
        if self.belief.conditions and not 1 < len(self.belief.conditions) <= self.belief.trials:
            raise ValueError("belief.conditions needs at least two, and a trial for each")
        if self.assignment == "given" and not self.groups:
            raise ValueError('assignment = "given" needs groups')
        if unexplained := [person for person, reason in self.excluded.items() if not reason.strip()]:
            raise ValueError(f"excluded.{unexplained[0]} needs a reason")
        for name in self.questionnaires:
            if not name.isidentifier() or name == "mood":
                raise ValueError(f"a questionnaire cannot be called '{name}'. Use letters, digits and _, and not mood")
        return self

    @model_validator(mode="after")
    def _questions_are_declared(self) -> Self:
        if taken := [name for name in self.questions if name in (*STEPS, *RATINGS)]:
            raise ValueError(f"a question cannot be called '{taken[0]}', which is one of our steps. Rename it")
        for task, setting, ours in (("belief", "passes", [*STEPS, *RATINGS]), ("judgement", "ask", [])):
            if unknown := [name for name in self.design(task).questions if name not in self.questions]:
                raise ValueError(
                    f"{task}.{setting} asks '{unknown[0]}', which is not declared. "
                    f"{did_you_mean(unknown[0], [*ours, *self.questions])} If it is a question of your own, add "
                    f"[questions.{unknown[0]}] with its text and ends"
                )
        return self

    @model_validator(mode="after")
    def _direction_has_two_levels(self) -> Self:
        levels = {"group": len(self.groups), "condition": len(self.any_conditions), "visit": self.visits}
        compared = self.primary.contrast.lower() or ("group" if len(self.groups) > 1 else "condition")
        for factor in compared.replace(" ", "").split(":"):
            if self.primary.direction != "either" and levels.get(factor, 0) > 2:
                raise ValueError(f'primary.direction needs two {factor}s, and there are more. Set it to "either"')
        return self

    def refuse_many_groups(self) -> None:
        """Refuse a new study with more groups than a fit compares."""
        if len(self.groups) > MOST_GROUPS:
            raise UserError(
                f"There are {len(self.groups)} groups, and at most {MOST_GROUPS} can be compared. Use fewer. A dose or "
                "a score can be a column of covariates.csv instead.",
                "settings",
            )

    @property
    def cells(self) -> list[Cell]:
        return cells(self.groups, self.conditions)

    @property
    def slots(self) -> list[tuple[Task, int]]:
        """Each task at each visit, in their usual order."""
        return [(task, visit) for visit in range(1, self.visits + 1) for task in self.tasks]

    @property
    def any_conditions(self) -> tuple[str, ...]:
        """The conditions of the visits, or else the conditions within a belief session."""
        return self.conditions or self.belief.conditions

    def questions_in(self, task: str) -> dict[str, TrialQuestion]:
        """The study's own questions that this task's trials ask."""
        return {name: self.questions[name] for name in self.design(task).questions}

    def scan_trials(self, task: str) -> int:
        """The number of trials in each scan if a session has several scans, and otherwise 0."""
        return getattr(self, task).scan_trials * self.keys.wait_for_pulse

    @property
    def points(self) -> list[str]:
        """Where a questionnaire can be asked."""
        of_tasks = [[f"before_{task}", *self.design(task).points, f"after_{task}"] for task in self.tasks]
        return ["visit", *(point for points in of_tasks for point in points)]

    def design(self, task: str) -> Design:
        return getattr(self, task)

    def applies(self, name: str) -> bool:
        """Whether any of the study's tasks uses this section, or this setting by its dotted name."""
        owners = [task for task, own in _OF_ONE_TASK.items() if name.startswith(own)]
        return all(task in self.tasks for task in owners)

    def matters(self, name: str) -> bool:
        """Whether this setting has any effect, given the others."""
        needs = {
            "assignment": self.groups,
            "blind": self.groups or self.any_conditions,
            "debriefing": len(self.tasks) > 1,
            "keys.pulse": self.keys.wait_for_pulse,
            "belief.scan_trials": self.keys.wait_for_pulse,
            "judgement.scan_trials": self.keys.wait_for_pulse,
            "belief.protocol": not self.belief.passes,
            "belief.deal_visits": self.visits > 1,
            "belief.typing": self.keys.can_type,
            "belief.error_range": self.belief.base_rates != "fixed",
            "belief.news_sizes": self.belief.base_rates != "fixed",
            "belief.base_rate_range": self.belief.base_rates != "fixed",
            "markers.stream": self.markers.device == "lsl",
        }
        of_a_box = ["markers.port", "markers.protocol", "markers.baud", "markers.pulse_ms"]
        needs |= dict.fromkeys(of_a_box, self.markers.device == "serial")
        return self.applies(name) and bool(needs.get(name, True))

    def minutes(self, task: str) -> float:
        """A task's expected length, with any ratings of mood."""
        design = self.design(task)
        mood = 0.5 * self.mood.affect_grid + 1.5 * (self.mood.items.lower() != "none")
        return design.minutes + mood * (1 + len(design.points)) * ("mood" in design.also_uses)

    def exclusion(self, participant: str) -> str:
        """The reason why this person is excluded, or "" if they are not."""
        return {Id(person): why for person, why in self.excluded.items()}.get(Id(participant), "")

    def changed_settings(self, task: str) -> dict[str, tuple[object, object]]:
        """The value and the default of each changed setting that a participant could notice in this task.

        Every setting counts unless `_DESCRIBED_IN_FULL` names it, so that a new one cannot go unreported in a paper.
        """
        usual = Study(seed=0)
        values = {name: (getattr(self, name), getattr(usual, name)) for name in ("font", "debriefing")}
        for section in (task, *self.design(task).also_uses, "keys"):
            for name, value in getattr(self, section):
                values[f"{section}.{name}"] = value, getattr(getattr(usual, section), name)
        own = {name: pair for name, pair in values.items() if name not in _DESCRIBED_IN_FULL and self.matters(name)}
        return {name: (value, default) for name, (value, default) in own.items() if value != default}

    def protocol(self, task: str) -> dict[str, object]:
        """The settings that bear on this task's results, by their dotted names."""
        protocol: dict[str, object] = {"language": self.language, "comprehension": self.comprehension}
        for section in (task, *self.design(task).also_uses):
            settings: Settings = getattr(self, section)
            bearing = settings.model_dump(mode="json", exclude=set(settings.incidental))
            protocol |= {f"{section}.{name}": value for name, value in bearing.items()}
        for name, question in self.questions_in(task).items():
            protocol[f"questions.{name}"] = [question.text, *question.ends, question.points]
        return protocol


def run_seed(study_seed: int, participant: str, task: str, visit: int) -> int:
    """The seed of everything that is random in one run."""
    return derive_seed(study_seed, Id(participant), task, visit)


class Materials(Settings):
    """What a run shows, as it was read when the run began."""

    texts: dict[str, str | list[str]]
    events: Many[Event] = ()
    visits_sharing: int = 1  # how many visits, from the first, share out these main events
    questionnaires: dict[str, Questionnaire] = Field({})

    def every_text(self) -> list[str]:
        """Every text in these materials that a participant may read."""
        texts = [event.text for event in self.events]
        for entry in self.texts.values():
            texts += [entry] if isinstance(entry, str) else entry
        for questionnaire in self.questionnaires.values():
            texts += [questionnaire.instructions, questionnaire.question, *questionnaire.options]
            texts += [item.text for item in questionnaire.items]
        return texts


def placeholders(study: Study, plain: Wording, cell: Cell) -> dict[str, object]:
    """The value of each placeholder that any text may use, for someone in this cell."""
    pay = study.payment
    belief = study.belief
    jobs = ("confirm", "up", "down", "left", "right", "rew", "safe")
    amounts = {"base": pay.base, "most_extra": pay.most_extra, "least_total": pay.least_total}
    amounts["most_total"] = pay.base + pay.most_extra
    return {
        **{job: plain.key(getattr(study.keys, job)) for job in jobs},
        **{name: pay.money(amount, plain("common.decimal_mark")) for name, amount in amounts.items()},
        "drawn_trials": pay.drawn_trials,
        "trials": belief.trials,
        "practice_trials": belief.practice_trials,
        "lowest": belief.answer_range[0],
        "highest": belief.answer_range[1],
        "win_side": plain(f"judgement.{cell.win_side}"),
        "loss_side": plain(f"judgement.{other_side(cell.win_side)}"),
    }


def advice_on(study: Study) -> list[str]:
    """What `init` and the launcher say of a design's limits, and of where it departs from the papers."""
    advice = []
    if "belief" in study.tasks and "ebr" not in study.belief.steps:
        advice.append(
            "The classic protocol does not ask for the risk of an average person (eBR). Without it, private knowledge "
            "looks like an asymmetry, so the report gives the usual tests but claims no asymmetry. With eBR it can "
            'claim one, for about 6 minutes more: under [belief], set passes = [["ebr", "e1", "br"], ["e2"]].'
        )
    elif "belief" in study.tasks and not study.belief.events:
        advice.append(
            "With adverse events alone, as in the papers, a study can show only that people move further after lower "
            "rates. With --preset crossed, a study adds positive events. That can show that an asymmetry is due "
            "to good news, and needs somewhat fewer people."
        )
    if "judgement" in study.tasks and study.language != "en" and study.mood.items == "none":
        advice.append(
            "The second paper measured mood with the PANAS too, and we have that only in English. This study has the "
            "Affect Grid alone, until you name a validated translation as its questionnaire about mood (mood.items)."
        )
    if "judgement" in study.tasks and study.groups and study.assignment == "random" and not study.judgement.stop_after:
        advice.append(
            "In the second paper, people moved to their group's room after the practice. In this study nobody changes "
            "rooms, until you add the practice to the sessions followed by a stop (judgement.stop_after)."
        )
    if "belief" in study.tasks and study.visits > 2:
        advice.append("Our events last for two visits. Name a list for each visit in study.toml, before the first run.")
    return advice


# What `init --preset` and `demo` change.
PRESETS: dict[str, dict[str, object]] = {
    "paper": {},
    "classic": {
        "belief": {"protocol": "classic", "answer_range": [3, 77], "base_rate_range": [10, 70], "recall": True}
    },
    "crossed": {"belief": {"events": ["mixed", "mixed2"], "news_sizes": "two"}, "judgement": {"swap_sides": True}},
}
DEMO: dict[str, object] = {
    "comprehension": False,
    "belief": {"trials": 6, "practice_trials": 0, "funnel": False},
    "judgement": {"practice_trials": 2, "session1_trials": 5, "session2_trials": 2, "session3_trials": 10},
    "mood": {"affect_grid": False, "items": "none"},
}
