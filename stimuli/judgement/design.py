"""The judgement task's design (Iigaya et al. 2016)."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..basics import Design, Many, Range, Settings, Side, Word

SessionName = Literal["practice", "1", "2", "3"]
PRACTICE_SESSIONS = ("practice", "2", "swap")
SWAP_TRIALS = 12
EARLIEST_CHOICE_S = 0.1  # from the onset: nobody has seen the tilt by then
TEST_SESSIONS = ("1", "3")  # the ones that are paid and fitted
_Levels = Many[Annotated[float, Field(ge=-1, le=1)]]


class JudgementDesign(Design):
    """[judgement] in study.toml. The defaults are the paper's."""

    incidental = ("break_every", "sensor_patch")
    also_uses = ("payment", "mood")
    promises_talk = True

    practice_trials: int = Field(default=10, ge=0, le=1000, description="Practice: equal stakes.")
    session1_trials: int = Field(default=70, ge=0, le=5000, description="Session 1: equal stakes.")
    session2_trials: int = Field(default=10, ge=0, le=1000, description="Session 2: a practice with varied stakes.")
    session3_trials: int = Field(default=250, ge=0, le=5000, description="Session 3: varied stakes. An even number.")
    feedback: Many[Word[SessionName]] = Field(
        default=("practice", "2"),
        description="The sessions that show each trial's outcome. Sessions 1 and 3 are fitted with or without it.",
    )
    ask: dict[Word[str], Annotated[int, Field(ge=1)]] = Field(
        default={},
        description="Your [questions], each with how often it follows a trial and its feedback. { sure = 1,\n"
        "mood = 10 } asks the one after every trial, and the other after every tenth of a session.",
    )
    swap_sides: bool = Field(
        default=False,
        description="Swap the WIN side half way through session 3, after new instructions and practice. That tells\n"
        "a bias from the person's own sense of vertical. The paper did not.",
    )
    break_every: int = Field(default=50, ge=0, description="A short break after this many trials; 0 for none.")
    stop_after: Many[Word[SessionName]] = Field(
        default=(), description='Sessions after which the person fetches the experimenter, as ["practice"].'
    )
    practice_levels: _Levels = Field(
        default=(-1.0, 1.0, -0.25, 0.25), min_length=1, description="Ambiguities in the practice."
    )
    session1_levels: _Levels = Field(
        default=(-1.0, -0.25, 0.0, 0.25, 1.0), min_length=1, description="Ambiguities in session 1, equally often."
    )
    ambiguous_within: float = Field(default=0.25, gt=0, lt=1, description="Ambiguities up to this size are hard.")
    ambiguous_share: float = Field(default=0.7, ge=0, le=1, description="Share of hard trials in session 3.")
    fixed_stake: int = Field(default=50, ge=1, description="Win and loss in the practice and session 1, in pence.")
    low_stakes: Range[int] = Field(default=(0, 50), description="Range of low stakes in sessions 2 and 3.")
    high_stakes: Range[int] = Field(default=(60, 100), description="Range of high stakes in sessions 2 and 3.")
    max_tilt_deg: float = Field(default=1.4, gt=0, le=45, description="Tilt at an ambiguity of 1.")
    cycles_per_deg: float = Field(default=0.5, gt=0, le=10, description="Spatial frequency of the Gabor.")
    envelope_sd_deg: float = Field(default=2.0, gt=0, le=10, description="SD of its Gaussian envelope.")
    contrast: float = Field(default=1.0, gt=0, le=1, description="Its contrast; 1 spans the display's whole range.")
    low_contrast: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="A second contrast for half of sessions 2 and 3, to tell delta from c_loss; 0 for none,\n"
        "as in the paper. Pilot it on people: it should make judgements about three times as noisy.",
    )
    flash_ms: float = Field(default=250.0, ge=10, le=5000, description="Shown for the nearest whole number of frames.")
    feedback_s: float = Field(default=2.0, ge=0, le=60, description="Seconds of feedback, where it is given.")
    deadline_s: float = Field(default=0.0, ge=0, description="Seconds from the flash to a choice; 0 for no limit.")
    interval_s: Range[float] = Field(
        default=(0.0, 0.0), description="Shortest and longest blank before a trial, in seconds; jittered evenly."
    )
    scan_trials: int = Field(
        default=0, ge=0, description="With wait_for_pulse: the trials in each scan; 0 for one scan a session."
    )
    sensor_patch: bool = Field(default=False, description="Light the top left corner during each flash, for a sensor.")

    @model_validator(mode="after")
    def _can_be_scheduled(self) -> Self:
        if self.session1_trials % len(self.session1_levels):
            raise ValueError(f"session1_trials must be a multiple of the {len(self.session1_levels)} session1_levels")
        if self.session3_trials % 2:
            raise ValueError("session3_trials must be even, since each pair of stakes comes twice")
        if self.swap_sides and not self.session3_trials:
            raise ValueError("swap_sides needs trials in session 3")
        if not self.session1_trials + self.session3_trials:
            raise ValueError("session1_trials and session3_trials cannot both be 0")
        if self.low_stakes[1] < 1 or self.high_stakes[0] < self.low_stakes[1]:
            raise ValueError("low_stakes must reach at least 1, and high_stakes must start at or above their top")
        if self.low_contrast >= self.contrast:
            raise ValueError("low_contrast must be below contrast")
        if 0 < self.deadline_s * 1000 <= self.flash_ms:
            raise ValueError("deadline_s must be longer than the flash")
        return self

    @property
    def lengths(self) -> dict[str, int]:
        """The number of trials in each session. "swap" is the practice half way through session 3."""
        tested = {"1": self.session1_trials, "2": self.session2_trials, "3": self.session3_trials}
        return {"practice": self.practice_trials, **tested, "swap": SWAP_TRIALS if self.swap_sides else 0}

    @property
    def minutes(self) -> float:
        with_feedback = sum(length for session, length in self.lengths.items() if self.has_feedback(session))
        trial_s = 3 + sum(self.interval_s) / 2 + sum(3 / every for every in self.ask.values())
        return 4 + (sum(self.lengths.values()) * trial_s + with_feedback * self.feedback_s) / 60

    @property
    def points(self) -> list[str]:
        return [f"after_{session}" for session in TEST_SESSIONS if self.lengths[session]]

    @property
    def questions(self) -> list[str]:
        return list(self.ask)

    def has_feedback(self, session: str) -> bool:
        """Whether a session shows outcomes. The swap's practice always does, since it teaches the new sides."""
        return session in (*self.feedback, "swap")

    @property
    def tests_with_feedback(self) -> list[str]:
        return [session for session in TEST_SESSIONS if self.has_feedback(session) and self.lengths[session]]

    @property
    def largest_stake(self) -> int:
        return max(self.fixed_stake, self.high_stakes[1])

    def tilt_deg(self, ambiguity: float, win_side: Side) -> float:
        """The Gabor's tilt at this ambiguity. Positive is clockwise: the top of the stripes leans to the right."""
        return round(ambiguity * self.max_tilt_deg * (1 if win_side == "right" else -1), 6) + 0.0


class JudgementOutcome(Settings):
    """The judgement task's part of [primary]."""

    judgement_session: Word[Literal["1", "3"]] = Field(default="3", description='"1" or "3".')
    judgement_model: Word[str] = Field(
        default="stake_weight",
        description='"stake_weight", a model of your own, or the paper\'s "lapse" or "no_lapse". Those two distort\n'
        "net_bias for people who follow the stakes less than is ideal, as real people do.",
    )
    judgement_parameter: Word[str] = Field(
        default="net_bias", description="One of that model's parameters, as net_bias, sigma, delta or c_loss."
    )
    judgement_smallest_effect: float = Field(
        default=0.0,
        ge=0,
        description="The smallest effect on that outcome that matters, as 0.3 for net_bias; 0 for none. For sigma and\n"
        "c_loss it is on the log scale, and for lapse on the logit scale.",
    )
    separate_priors: bool = Field(
        default=False,
        description="Add the second paper's tests on estimates under each group's own prior, to reproduce it.\n"
        "They find far too many differences, and never decide a claim.",
    )

    @model_validator(mode="after")
    def _session_can_give_the_outcome(self) -> Self:
        needs_varied_stakes = self.judgement_model == "stake_weight" or self.judgement_parameter == "c_loss"
        if self.judgement_session == "1" and needs_varied_stakes:
            raise ValueError('session 1 has fixed stakes, and so no stake_weight or c_loss. Use "lapse" or "no_lapse"')
        return self
