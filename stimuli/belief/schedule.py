"""One person's events, dealt to their visits and conditions, and put in order for every pass."""

from dataclasses import dataclass

import numpy as np

from ..basics import Array, derive_seed, generator
from ..study import Materials
from .design import BeliefDesign


@dataclass(frozen=True)
class BeliefTrial:
    """One event at its place in a session, with the wait before it and the waits between its steps."""

    session: str
    number: int
    event: str
    condition: str  # empty unless conditions vary within the session
    interval_s: float
    waits_s: list[float]


class EventDeck:
    """The practice events or the main events of a visit's materials, ready to be dealt to any person."""

    def __init__(self, design: BeliefDesign, materials: Materials, session: str, visit: int) -> None:
        self._design = design
        self._session = session
        self._visit = visit
        self._visits = materials.visits_sharing if session == "main" else 1
        events = materials.events
        self._places = np.flatnonzero([event.session == session for event in events])
        self._listed = np.array([event.condition for event in events], object)
        self._kinds = np.unique([f"{event.valence} {event.condition}" for event in events], return_inverse=True)[1]
        # Events are dealt by a hash of their text, so that sorting a list between two visits changes nobody's share.
        self._fingerprints = np.array([derive_seed(event.text) % 2**30 for event in events])

    def dealt(self, seed: int, first_seed: int) -> tuple[Array, Array]:
        """Each trial's position in the materials' events, and its condition. `first_seed` is that of the first visit.

        Every visit and condition gets an equal share of each kind of event. A plan may ask for more trials than there
        are events, and then repeats them.
        """
        places = self._places
        if self._visits > 1:
            luck = self._fingerprints[places] * generator(first_seed, "events of visits").random() % 1
            places = places[np.lexsort([luck, self._kinds[places]])]
            # Within a kind, each visit gets one stretch. So rewording an event moves at most one other for each visit.
            visits = np.arange(len(places)) % self._visits + 1
            places = places[visits[np.lexsort([visits, self._kinds[places]])] == self._visit]
        places = places[generator(seed, "belief schedule", self._session).permutation(len(places))]
        length = self._design.lengths[self._session]
        shown = np.resize(places[_first_of_each_kind(self._kinds[places], length)], length)
        conditions = self._listed[shown]
        if self._design.conditions:
            rng = generator(seed, "conditions of events", self._session)
            by_kind = np.lexsort([rng.random(len(shown)), self._kinds[shown]])
            conditions[by_kind] = np.resize(rng.permutation(np.array(self._design.conditions, object)), len(shown))
        return shown, conditions


def _first_of_each_kind(kinds: Array, count: int) -> Array:
    """The positions of up to `count` events, in order: the first of each kind, in proportion to the kind's number."""
    depth = np.zeros(len(kinds))
    for kind in set(kinds.tolist()):
        own = np.flatnonzero(kinds == kind)
        depth[own] = (np.arange(len(own)) + 0.5) / len(own)
    return np.sort(np.argsort(depth, kind="stable")[:count])


def order_in(session: str, trials: int, seed: int) -> Array:
    """The places of a session's events among those that were dealt. Each later pass has a new order."""
    if session in ("practice", "main"):
        return np.arange(trials)
    return generator(seed, "belief schedule", session).permutation(trials)


def schedule(design: BeliefDesign, materials: Materials, visit: int, seed: int, first_seed: int) -> list[BeliefTrial]:
    """Every trial of one run."""
    trials = []
    for session, steps in design.sessions.items():
        deck = EventDeck(design, materials, "practice" if session == "practice" else "main", visit)
        shown, conditions = deck.dealt(seed, first_seed)
        rng = generator(seed, "belief waits", session)
        for number, place in enumerate(order_in(session, len(shown), seed), 1):
            event = materials.events[shown[place]].text
            interval_s = rng.uniform(design.interval_s[0], design.interval_s[1])
            waits_s = rng.uniform(design.step_interval_s[0], design.step_interval_s[1], len(steps) - 1).tolist()
            trials.append(BeliefTrial(session, number, event, str(conditions[place]), interval_s, waits_s))
    return trials
