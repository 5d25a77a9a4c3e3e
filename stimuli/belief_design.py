"""The belief task's design (Kuzmanovic & Rigoux 2017) and one person's order of events."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import Field, model_validator

from .basics import Many, Range, Settings, Word, generator

LOWEST, HIGHEST, FIRST_ANSWER = 1, 99, 50


class BeliefDesign(Settings):
    trials: int = Field(default=80, ge=1, le=500, description="Main trials, each with its own event.")
    practice_trials: int = Field(default=6, ge=0, le=50, description="Practice trials, with events of their own.")
    break_every: int = Field(default=20, ge=0, description="A short break after this many trials; 0 for none.")
    events: Many[str] = Field(
        default=(), description='Your own event lists, one a visit, as ["first.csv", "second.csv"]; [] for ours.'
    )
    base_rates: Word[Literal["balanced", "shuffled", "fixed"]] = Field(
        default="balanced",
        description='"balanced" keeps good and bad news alike; "shuffled" is purely random, as in the paper;\n'
        '"fixed" shows the base_rate column of your event list.',
    )
    error_range: Range[int] = Field(
        default=(1, 25), description="Smallest and largest gap between the estimated and the shown base rate."
    )
    base_rate_range: Range[int] = Field(default=(1, 90), description="Lowest and highest base rate shown, in percent.")
    base_rate_s: float = Field(default=2.0, ge=0, le=60, description="Seconds from the base rate to the last question.")
    deadline_s: float = Field(default=0.0, ge=0, description="Seconds allowed for each answer; 0 for no limit.")
    interval_s: Range[float] = Field(
        default=(0.5, 0.5), description="Shortest and longest blank before a trial, in seconds; jittered evenly."
    )
    step_interval_s: Range[float] = Field(
        default=(0.0, 0.0), description="Shortest and longest wait between the steps of a trial, in seconds."
    )
    funnel: bool = Field(default=True, description="Ask what the person suspected, just before the debriefing.")

    @model_validator(mode="after")
    def _every_answer_can_get_news(self) -> Self:
        (smallest, largest), (low, high) = self.error_range, self.base_rate_range
        if smallest < 1 or largest > HIGHEST - LOWEST:
            raise ValueError("error_range must lie within 1 to 98")
        if low < LOWEST or high > HIGHEST:
            raise ValueError("base_rate_range must lie within 1 to 99")
        for answer in range(LOWEST, HIGHEST + 1):
            if not any(smallest <= abs(answer - rate) <= largest for rate in range(low, high + 1)):
                raise ValueError(f"error_range and base_rate_range leave no rate for an answer of {answer}; widen one")
        return self

    def length(self, session: str) -> int:
        return self.practice_trials if session == "practice" else self.trials


class Event(Settings):
    text: str
    session: Literal["practice", "main"]
    base_rate: int | None = None


@dataclass(frozen=True)
class BeliefTrial:
    session: str
    number: int
    event: Event
    interval_s: float
    step_intervals_s: tuple[float, ...]


def schedule(design: BeliefDesign, events: tuple[Event, ...], session: str, seed: int) -> list[BeliefTrial]:
    """One session's trials, with the events in an order drawn anew for each person."""
    rng = generator(seed, "belief schedule", session)
    pool = [event for event in events if event.session == session]
    return [
        BeliefTrial(
            session,
            number,
            pool[index],
            rng.uniform(design.interval_s[0], design.interval_s[1]),
            tuple(rng.uniform(design.step_interval_s[0], design.step_interval_s[1], 2)),
        )
        for number, index in enumerate(rng.permutation(len(pool))[: design.length(session)], 1)
    ]
