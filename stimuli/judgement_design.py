"""The judgement task's design (Iigaya et al. 2016) and its schedule of trials."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from .basics import Array, Many, Range, Settings, Side, Word, generator

Session = Literal["practice", "1", "2", "3"]
SESSIONS: tuple[Session, ...] = ("practice", "1", "2", "3")
WITH_FEEDBACK = ("practice", "2")
TEST_SESSIONS = ("1", "3")  # the ones that are paid and fitted
_Levels = Many[Annotated[float, Field(ge=-1, le=1)]]


class JudgementDesign(Settings):
    practice_trials: int = Field(default=10, ge=0, le=1000, description="Practice: equal stakes, with feedback.")
    session1_trials: int = Field(default=70, ge=0, le=5000, description="Session 1: equal stakes, no feedback.")
    session2_trials: int = Field(default=10, ge=0, le=1000, description="Session 2: varied stakes, with feedback.")
    session3_trials: int = Field(
        default=250, ge=0, le=5000, description="Session 3: varied stakes, no feedback. An even number."
    )
    break_every: int = Field(default=50, ge=0, description="A short break after this many trials; 0 for none.")
    stop_after: Many[Word[Session]] = Field(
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
    sensor_patch: bool = Field(default=False, description="Light the top left corner during each flash, for a sensor.")

    @model_validator(mode="after")
    def _can_be_scheduled(self) -> Self:
        if self.session1_trials % len(self.session1_levels):
            raise ValueError(f"session1_trials must be a multiple of the {len(self.session1_levels)} session1_levels")
        if self.session3_trials % 2:
            raise ValueError("session3_trials must be even, since each pair of stakes comes twice")
        if not self.session1_trials + self.session3_trials:
            raise ValueError("session1_trials and session3_trials cannot both be 0")
        if self.low_stakes[1] < 1 or self.high_stakes[0] < self.low_stakes[1]:
            raise ValueError("low_stakes must reach at least 1, and high_stakes must start at or above their top")
        if self.low_contrast >= self.contrast:
            raise ValueError("low_contrast must be below contrast")
        if 0 < self.deadline_s * 1000 <= self.flash_ms:
            raise ValueError("deadline_s must be longer than the flash")
        return self

    def length(self, session: str) -> int:
        counts = self.practice_trials, self.session1_trials, self.session2_trials, self.session3_trials
        return dict(zip(map(str, SESSIONS), counts, strict=True))[session]

    @property
    def largest_stake(self) -> int:
        return max(self.fixed_stake, self.high_stakes[1])

    def tilt_deg(self, ambiguity: float, win_side: Side) -> float:
        """Positive is clockwise: the top of the stripes leans to the right."""
        return round(ambiguity * self.max_tilt_deg * (1 if win_side == "right" else -1), 6) + 0.0


@dataclass(frozen=True)
class JudgementTrial:
    session: str
    number: int
    ambiguity: float
    win: int
    loss: int
    contrast: float
    leans_to_win: bool
    interval_s: float

    def outcome(self, choice: str | None) -> int:
        """Money won, or lost if negative."""
        if choice != "REW":
            return 0
        return self.win if self.leans_to_win else -self.loss

    def columns(self, design: JudgementDesign, win_side: Side, choice: str | None) -> dict[str, str | float | None]:
        """What was shown and chosen, as it stands in the data."""
        return {
            "win_side": win_side,
            "ambiguity": self.ambiguity,
            "tilt_deg": design.tilt_deg(self.ambiguity, win_side),
            "contrast": self.contrast,
            "win": self.win,
            "loss": self.loss,
            "leaned": "WIN" if self.leans_to_win else "LOSS",
            "choice": choice,
            "outcome": self.outcome(choice),
        }


def stimuli(design: JudgementDesign, session: str, study_seed: int, seed: int) -> Array:
    """Rows of ambiguity, win, loss and contrast. Sessions 2 and 3 are the same for everyone in a study."""
    count = design.length(session)
    if session in ("2", "3"):
        rng = generator(study_seed, "judgement schedule", session)
        pairs = _varied(design, count if session == "2" else count // 2, rng)
        if session == "2":
            pairs[:, 0] *= rng.permutation(np.resize([1, -1], count))
            return rng.permutation(pairs)
        return rng.permutation(np.concatenate([pairs, pairs * [-1, 1, 1, 1]]))
    levels = np.resize(design.practice_levels if session == "practice" else design.session1_levels, count)
    constant = np.tile([design.fixed_stake, design.fixed_stake, design.contrast], (count, 1))
    return np.column_stack([generator(seed, "judgement schedule", session).permutation(levels), constant])


def schedule(design: JudgementDesign, session: str, study_seed: int, seed: int) -> list[JudgementTrial]:
    rng = generator(seed, "judgement luck", session)
    trials = []
    for number, (ambiguity, win, loss, contrast) in enumerate(stimuli(design, session, study_seed, seed).tolist(), 1):
        coin, interval_s = rng.random() < 0.5, rng.uniform(design.interval_s[0], design.interval_s[1])
        leans_to_win = ambiguity > 0 if ambiguity else coin
        trials.append(
            JudgementTrial(session, number, ambiguity, int(win), int(loss), contrast, leans_to_win, interval_s)
        )
    return trials


def _varied(design: JudgementDesign, count: int, rng: np.random.Generator) -> Array:
    """Trials that lean to WIN, with the four pairings of stakes crossed with difficulty and contrast."""
    index = np.arange(count)
    hard = index < int(design.ambiguous_share * count + 0.5)
    edge = design.ambiguous_within
    size = np.where(hard, rng.uniform(0.0001, edge, count), rng.uniform(edge + 0.0001, 1, count)).round(4)
    ranges = np.array([design.low_stakes, design.high_stakes])
    win, loss = (rng.integers(*ranges[which].T, endpoint=True) for which in (index % 2, index // 2 % 2))
    nothing = win + loss == 0
    win[nothing] = rng.integers(1, design.low_stakes[1], nothing.sum(), endpoint=True)
    contrast = np.where(index // 4 % 2, design.low_contrast or design.contrast, design.contrast)
    return np.column_stack([size, win, loss, contrast])
