"""One person's order of events, in every pass."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..basics import Array, generator
from .design import BeliefDesign, Event


@dataclass(frozen=True)
class BeliefTrial:
    """One event at its place in a session, with the waits before and within it."""

    session: str
    number: int
    event: str
    interval_s: float
    first_wait_s: float
    second_wait_s: float


def order(events: Sequence[Event], session: str, trials: int, seed: int) -> Array:
    """Positions in `events`. A plan may ask for more trials than there are events, and then repeats them."""
    return _order(events, session, trials, generator(seed, "belief schedule", session))


def schedule(design: BeliefDesign, events: Sequence[Event], seed: int) -> list[BeliefTrial]:
    """Every later pass has the events of the main one, in a new order."""
    trials: list[BeliefTrial] = []
    for session, length in design.lengths.items():
        rng = generator(seed, "belief schedule", session)
        if session in ("practice", "main"):
            for number, index in enumerate(_order(events, session, length, rng), 1):
                interval_s = rng.uniform(design.interval_s[0], design.interval_s[1])
                waits = rng.uniform(design.step_interval_s[0], design.step_interval_s[1], 2).tolist()
                trials.append(BeliefTrial(session, number, events[index].text, interval_s, *waits))
        else:
            main = [trial for trial in trials if trial.session == "main"]
            for number, index in enumerate(rng.permutation(length), 1):
                trials.append(replace(main[index], session=session, number=number))
    return trials


def _order(events: Sequence[Event], session: str, trials: int, rng: np.random.Generator) -> Array:
    pool = np.array([index for index, event in enumerate(events) if event.session == session], int)
    return np.resize(pool[rng.permutation(len(pool))], trials)
