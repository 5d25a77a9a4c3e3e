"""The judgement task's trials, in the order in which one person meets them."""

from dataclasses import dataclass, replace

import numpy as np

from ..basics import Array, Side, generator, other_side
from .design import JudgementDesign


@dataclass(frozen=True)
class JudgementTrial:
    """One Gabor with its stakes. `ambiguity` runs from -1, a clear LOSS, to 1, a clear WIN."""

    session: str
    number: int
    ambiguity: float
    win: int
    loss: int
    contrast: float
    leans_to_win: bool
    interval_s: float
    swapped: bool = False

    def win_side(self, assigned: Side) -> Side:
        return other_side(assigned) if self.swapped else assigned

    def outcome(self, choice: str | None) -> int:
        """Money won, or lost if negative."""
        if choice != "REW":
            return 0
        return self.win if self.leans_to_win else -self.loss

    def columns(self, design: JudgementDesign, assigned: Side, choice: str | None) -> dict[str, str | float | None]:
        """The trial's stimulus, choice and outcome, as columns of the data."""
        return {
            "win_side": self.win_side(assigned),
            "ambiguity": self.ambiguity,
            "tilt_deg": design.tilt_deg(self.ambiguity, self.win_side(assigned)),
            "contrast": self.contrast,
            "win": self.win,
            "loss": self.loss,
            "leaned": "WIN" if self.leans_to_win else "LOSS",
            "choice": choice,
            "outcome": self.outcome(choice),
        }


def stimuli(design: JudgementDesign, session: str, study_seed: int, seed: int) -> Array:
    """Rows of ambiguity, win, loss and Gabor contrast. Sessions 2 and 3 are the same for everyone in a study."""
    count = design.lengths[session]
    for_everyone = generator(study_seed, "judgement schedule", session)
    if session == "2":
        trials = _varied(design, count, for_everyone)
        trials[:, 0] *= for_everyone.permutation(np.resize([1, -1], count))
        return for_everyone.permutation(trials)
    if session == "3":
        towards_win = _varied(design, count // 2, for_everyone)
        mirrored = towards_win * [-1, 1, 1, 1]
        return for_everyone.permutation(np.concatenate([towards_win, mirrored]))
    levels = np.resize(design.session1_levels if session == "1" else design.practice_levels, count)
    constant = np.tile([design.fixed_stake, design.fixed_stake, design.contrast], (count, 1))
    return np.column_stack([generator(seed, "judgement schedule", session).permutation(levels), constant])


def swapped(design: JudgementDesign, session: str) -> Array:
    """Which of a session's trials have the other WIN side."""
    count = design.lengths[session]
    if session == "3" and design.swap_sides:
        return np.arange(count) >= count // 2
    return np.full(count, session == "swap")


def trial_draws(design: JudgementDesign, session: str, seed: int) -> Array:
    """Two uniform draws for each trial: one for which way a vertical Gabor counts, one for the interval before it."""
    return generator(seed, "judgement luck", session).random((design.lengths[session], 2))


def session_schedule(design: JudgementDesign, session: str, study_seed: int, seed: int) -> list[JudgementTrial]:
    """One session's trials, for the run with this `seed`."""
    shown = stimuli(design, session, study_seed, seed).tolist()
    luck = trial_draws(design, session, seed).tolist()
    other_way = swapped(design, session).tolist()
    shortest_s, longest_s = design.interval_s
    trials = []
    for index, (ambiguity, win, loss, contrast) in enumerate(shown):
        coin, wait = luck[index]
        trial = JudgementTrial(
            session=session,
            number=index + 1,
            ambiguity=ambiguity,
            win=int(win),
            loss=int(loss),
            contrast=contrast,
            leans_to_win=ambiguity > 0 or (ambiguity == 0 and coin < 0.5),
            interval_s=shortest_s + (longest_s - shortest_s) * wait,
            swapped=other_way[index],
        )
        trials.append(trial)
    return trials


def further_practice(last: JudgementTrial, count: int, seed: int) -> list[JudgementTrial]:
    """Extra practice trials with clear tilts only, numbered on from `last`."""
    signs = generator(seed, "further practice", last.session, last.number).permutation(np.resize([1, -1], count))
    return [
        replace(last, number=number, ambiguity=float(sign), leans_to_win=sign > 0)
        for number, sign in enumerate(signs.tolist(), last.number + 1)
    ]


def schedule(design: JudgementDesign, study_seed: int, seed: int) -> list[JudgementTrial]:
    """Every trial of one run. The swap's practice and all that follows it come last."""
    sessions = ("practice", "1", "2", "swap", "3")
    trials = [trial for session in sessions for trial in session_schedule(design, session, study_seed, seed)]
    return sorted(trials, key=lambda trial: trial.swapped)


def _varied(design: JudgementDesign, count: int, rng: np.random.Generator) -> Array:
    """Trials that lean to WIN, with the four pairings of stakes crossed with difficulty and Gabor contrast."""
    index = np.arange(count)
    hard = index < int(design.ambiguous_share * count + 0.5)
    edge = design.ambiguous_within
    size = np.where(hard, rng.uniform(0.0001, edge, count), rng.uniform(edge + 0.0001, 1, count)).round(4)
    ranges = np.array([design.low_stakes, design.high_stakes])
    win = rng.integers(*ranges[index % 2].T, endpoint=True)
    loss = rng.integers(*ranges[index // 2 % 2].T, endpoint=True)
    nothing = win + loss == 0
    win[nothing] = rng.integers(1, design.low_stakes[1], nothing.sum(), endpoint=True)
    contrast = np.where(index // 4 % 2, design.low_contrast or design.contrast, design.contrast)
    return np.column_stack([size, win, loss, contrast])
