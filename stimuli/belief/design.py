"""The belief task's settings: the design of Kuzmanovic & Rigoux (2017), or the classic one of Sharot et al. (2011)."""

from typing import Literal, Self

from pydantic import Field, model_validator

from ..basics import Design, Many, Range, Settings, Word
from ..errors import did_you_mean
from ..questions import LONGEST_QUESTION
from .steps import PROTOCOLS, RATINGS, STEPS, Pass, Rating, check_passes, named_passes

_ANSWER_S = 4.5  # with the reading of the event; the paper's people took 3.2 s over E2
SHIPPED_LISTS = ("adverse", "adverse2", "positive", "mixed", "mixed2")
Valence = Literal["negative", "positive", "neutral"]
KINDS: dict[Valence, int] = {"negative": -1, "positive": 1, "neutral": 0}  # how welcome a higher rate is


class BeliefDesign(Design):
    """[belief] in study.toml. The defaults are the paper's."""

    incidental = ("events", "break_every", "funnel", "recall", "ratings", "deal_visits")

    protocol: Word[Literal["paper", "classic"]] = Field(
        default="paper",
        description='"paper": eBR, E1, the rate and E2 in one trial. "classic": E1 and the rate for every event,\n'
        "then E2 for every event in a new order.",
    )
    passes: Many[Many[Word[str]]] = Field(
        default=(),
        max_length=10,
        description='Your own steps, in place of protocol, as [["ebr", "e1", "br"], ["e2"]]. Each inner list is one\n'
        "pass over the events. Steps are ebr, e1, br, e2, ebr2, recalled, the ratings, and your [questions].",
    )
    trials: int = Field(default=80, ge=1, le=500, description="Main trials, each with its own event.")
    practice_trials: int = Field(default=6, ge=0, le=50, description="Practice trials, with events of their own.")
    break_every: int = Field(default=20, ge=0, description="A short break after this many trials; 0 for none.")
    events: Many[str] = Field(
        default=(),
        description='A list for each visit: your own files, as ["first.csv"], or our "adverse", "adverse2",\n'
        '"positive", "mixed" and "mixed2". [] is "adverse" at the first visit, and "adverse2" at the second.',
    )
    deal_visits: bool = Field(
        default=True,
        description="Pool the visits' lists, and deal their events afresh for each person. Otherwise a change between\n"
        "visits cannot be told from a difference between the lists. A study with data stays as it began.",
    )
    conditions: Many[str] = Field(
        default=(),
        description='Conditions within a session, as ["self", "friend"]. The events are dealt to them afresh for\n'
        "each person, and each is fitted on its own.",
    )
    answer_range: Range[int] = Field(default=(1, 99), description="Lowest and highest answer, in percent.")
    typing: bool = Field(default=True, description="Numbers can be typed as well as dialled.")
    base_rates: Word[Literal["balanced", "shuffled", "fixed"]] = Field(
        default="balanced",
        description='"balanced" keeps good and bad news alike; "shuffled" is purely random, as in the paper;\n'
        '"fixed" shows the base_rate column of your event list.',
    )
    error_range: Range[int] = Field(
        default=(1, 25), description="Smallest and largest gap between the person's estimate and the rate shown."
    )
    news_sizes: Word[Literal["even", "two"]] = Field(
        default="even",
        description='"even" uses every gap in that range, as in the paper. "two" makes half the gaps small and half\n'
        "large, by default 1 to 2 and 23 to 25 points, which measures A with fewer people.",
    )
    base_rate_range: Range[int] = Field(default=(1, 90), description="Lowest and highest base rate shown, in percent.")
    base_rate_s: float = Field(default=2.0, ge=0, le=60, description="Seconds for which the base rate stands alone.")
    deadline_s: float = Field(default=0.0, ge=0, description="Seconds allowed for each answer; 0 for no limit.")
    interval_s: Range[float] = Field(
        default=(0.5, 0.5), description="Shortest and longest blank before a trial, in seconds; jittered evenly."
    )
    step_interval_s: Range[float] = Field(
        default=(0.0, 0.0), description="Shortest and longest wait between the steps of a trial, in seconds."
    )
    scan_trials: int = Field(
        default=0, ge=0, description="With wait_for_pulse: the trials in each scan; 0 for one scan a pass."
    )
    recall: bool = Field(default=False, description="A further pass asks for the rate that was shown for each event.")
    ratings: Many[Word[Rating]] = Field(
        default=(), description=f"A last pass rates each event from 1 to 6 on any of: {', '.join(RATINGS)}."
    )
    funnel: bool = Field(default=True, description="Ask what the person suspected, just before the debriefing.")
    wording: dict[Word[str], dict[Word[str], str | bool]] = Field(
        default={},
        description='A section for each condition with texts of its own: [belief.wording.friend], then e1 = "...".\n'
        "There, reversed = true asks for the chance that the event will not happen.",
    )

    @model_validator(mode="after")
    def _steps_make_sense(self) -> Self:
        check_passes(self.every_pass)
        for condition, texts in self.wording.items():
            for step, text in texts.items():
                name = f"wording.{condition}.{step}"
                if step == "reversed":
                    if not isinstance(text, bool):
                        raise ValueError(f"{name} must be true or false, without quotes")
                elif step not in self.steps:
                    raise ValueError(f"{name} is no step of these passes. {did_you_mean(step, self.steps)}")
                elif isinstance(text, bool) or not 0 < len(text.strip()) <= LONGEST_QUESTION:
                    raise ValueError(f'{name} must be a text in "quotes", of up to {LONGEST_QUESTION} characters')
        return self

    @model_validator(mode="after")
    def _every_answer_can_get_news(self) -> Self:
        smallest, largest = self.error_range
        low, high = self.base_rate_range
        lowest, highest = self.answer_range
        if highest > 100 or highest - lowest < 10:
            raise ValueError("answer_range must lie within 0 to 100, and span at least 10")
        if smallest < 1 or largest > 98:
            raise ValueError("error_range must lie within 1 to 98")
        if low < 1 or high > 99:
            raise ValueError("base_rate_range must lie within 1 to 99")
        gaps = [way * size for band in self.size_bands for size in band for way in (1, -1)]
        for answer in range(lowest, highest + 1):
            if not any(low <= answer + gap <= high for gap in gaps):
                raise ValueError(f"error_range and base_rate_range leave no rate for an answer of {answer}; widen one")
        return self

    @property
    def size_bands(self) -> list[range]:
        """The sizes of the news, in bands that come equally often. "two" gives the lowest tenth and top eighth."""
        sizes = range(self.error_range[0], self.error_range[1] + 1)
        if self.news_sizes == "even":
            return [sizes]
        return [sizes[: max(len(sizes) // 10, 1)], sizes[-max(len(sizes) // 8, 1) :]]

    @property
    def every_pass(self) -> list[Pass]:
        """The study's own passes, or those that `protocol` stands for, and any that `recall` and `ratings` add."""
        passes = self.passes or PROTOCOLS[self.protocol]
        asked = {step for steps in passes for step in steps}
        wanted = (("recalled",) if self.recall else (), dict.fromkeys(self.ratings))
        further = [tuple(step for step in steps if step not in asked) for steps in wanted]
        return [*passes, *filter(None, further)]

    @property
    def sessions(self) -> dict[str, Pass]:
        """The steps of each session. The practice has those of every pass up to the one that shows the rate."""
        passes = self.every_pass
        with_rate = next(index for index, steps in enumerate(passes) if "br" in steps)
        return {"practice": sum(passes[: with_rate + 1], ()), **named_passes(passes)}

    @property
    def steps(self) -> list[str]:
        return [step for steps in self.every_pass for step in steps]

    @property
    def questions(self) -> list[str]:
        return [step for step in self.steps if step not in (*STEPS, *RATINGS)]

    def session_with(self, step: str) -> str:
        """The name of the pass that has this step."""
        return next(name for name, steps in named_passes(self.every_pass).items() if step in steps)

    def wording_of(self, condition: str) -> dict[str, str | bool]:
        """A condition's own texts by step, and perhaps `reversed`."""
        return self.wording.get(condition.lower(), {})

    def is_reversed(self, condition: str) -> bool:
        """Whether this condition asks for the chance that an event will not happen."""
        return bool(self.wording_of(condition).get("reversed"))

    @property
    def has_reversed(self) -> bool:
        return any(map(self.is_reversed, self.wording))

    @property
    def lengths(self) -> dict[str, int]:
        return dict.fromkeys(self.sessions, self.trials) | {"practice": self.practice_trials}

    @property
    def minutes(self) -> float:
        seconds = 0
        for session, steps in self.sessions.items():
            steps_s = sum(self.base_rate_s if step == "br" else _ANSWER_S for step in steps)
            waits_s = (sum(self.interval_s) + (len(steps) - 1) * sum(self.step_interval_s)) / 2
            seconds += self.lengths[session] * (steps_s + waits_s)
        return 3 + seconds / 60


class BeliefOutcome(Settings):
    """The belief task's part of [primary]."""

    belief_model: str = Field(
        default="adjusted",
        description='These outcomes lead the report; the rest is labelled exploratory. "adjusted"; one of the\n'
        'paper\'s models, as "m2_alpha+A"; "update", the mean update after good news minus that after bad; or\n'
        "a model of your own. An asymmetry is claimed only if the adjusted model bears it out.",
    )
    belief_parameter: str = Field(default="A", description="One of that model's parameters, as S, alpha, A or W.")
    belief_smallest_effect: float = Field(
        default=0.0,
        ge=0,
        description="The smallest effect on that outcome that matters, as 0.05 for A; 0 for none. With one, a study\n"
        "can conclude that there is no such effect.",
    )


class Event(Settings):
    """One row of an event list."""

    text: str
    session: Literal["practice", "main"]
    base_rate: int | None = None
    valence: Valence = "negative"
    condition: str = ""
    lowest: int | None = None  # of the rates that people would believe
    highest: int | None = None
