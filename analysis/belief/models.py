"""The sixteen models of Kuzmanovic & Rigoux (2017), Table 1 and Methods. Updates are in percentage points."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...stimuli.basics import Array
from ...stimuli.belief.design import MODEL_FAMILIES
from ...stimuli.errors import UserError
from ..inference.validation import blaming_the_model, check_prior


@dataclass(frozen=True)
class BeliefTrials:
    """People x trials, in percent. `scale` holds the ends of the answer scale."""

    ebr: Array
    e1: Array
    br: Array
    scale: tuple[Array | int, Array | int] = (1, 99)
    desirable: Array | bool = False
    neutral: Array | bool = False

    def of_people(self, who: Array) -> "BeliefTrials":
        def theirs(values: Array | float) -> Array:
            return np.broadcast_to(values, self.e1.shape)[who]

        scale = theirs(self.scale[0]), theirs(self.scale[1])
        return BeliefTrials(
            self.ebr[who], self.e1[who], self.br[who], scale, theirs(self.desirable), theirs(self.neutral)
        )

    @cached_property
    def kind(self) -> Array:
        """Of the event: -1 if it is adverse, 1 if desirable, and 0 if neutral."""
        return np.broadcast_to(np.where(self.neutral, 0, np.where(self.desirable, 1, -1)), self.e1.shape)

    @cached_property
    def direction(self) -> Array:
        """1 if BR is below eBR, -1 if above."""
        return np.sign(self.ebr - self.br)

    @cached_property
    def valence(self) -> Array:
        """1 for good news, -1 for bad, and 0 for a neutral event. For an adverse event, a lower rate is good news."""
        return -self.kind * self.direction

    @cached_property
    def error(self) -> Array:
        """EE, the estimation error."""
        return np.abs(self.ebr - self.br)

    @cached_property
    def personal(self) -> Array:
        """rP: how far E1 lies from eBR, as a share of how far it could."""
        room = np.where(self.e1 < self.ebr, self.ebr - self.scale[0], self.scale[1] - self.ebr)
        return np.abs(self.ebr - self.e1) / np.maximum(room, 1e-9)

    @cached_property
    def surprise(self) -> Array:
        """x = EE (1 - rP): the size of the news, for someone who thinks that they differ from the average."""
        return self.error * (1 - self.personal)

    @cached_property
    def room(self) -> Array:
        """How far the answer can move towards the news before the scale ends."""
        return np.where(self.direction > 0, self.e1 - self.scale[0], self.scale[1] - self.e1)

    @cached_property
    def likelihood_ratio(self) -> Array:
        return _odds(self.e1) / _odds(self.ebr)

    @cached_property
    def bayes_e2(self) -> Array:
        odds = _odds(self.e1) * (_odds(self.br) / _odds(self.ebr))
        return 100 * odds / (1 + odds)

    @cached_property
    def bayes_update(self) -> Array:
        return self.update(self.bayes_e2)

    def update(self, e2: Array) -> Array:
        """Positive towards the news."""
        return self.direction * (self.e1 - e2)


def _odds(percent: Array) -> Array:
    """On a scale that includes 0 and 100, those answers count as half a point inside it."""
    percent = np.clip(percent, 0.5, 99.5)
    return percent / (100 - percent)


def bayesian(trials: BeliefTrials, S: Array | float = 1, A: Array | float = 0) -> Array:
    """The rational Bayesian update, scaled by S, and by A more after good news than after bad."""
    return trials.bayes_update * (S + A * trials.valence)


def reinforcement(trials: BeliefTrials, alpha: Array | float = 1, A: Array | float = 0, W: Array | float = 0) -> Array:
    """The error, times a learning rate of alpha ± A, and discounted by personal knowledge with the weight W."""
    return (alpha + A * trials.valence) * trials.error * (1 - W * trials.personal)


@dataclass(frozen=True)
class BeliefModel:
    """A rule for updating, to be fitted, simulated or planned with.

    Args:
        name: What the tables and reports call it.
        update: A function `update(trials, **parameters)` that gives each update towards the news, as people x trials.
            `trials` is a `BeliefTrials`, and each parameter is a column with a value for each person.
        priors: The mean and SD of each parameter's Gaussian prior, as {"step": (5, 5)}.
    """

    name: str
    update: Callable[..., Array]
    priors: Mapping[str, tuple[float, float]]

    def __post_init__(self) -> None:
        if not isinstance(self.priors, Mapping):
            raise UserError(f"The priors of the model '{self.name}' must be a dict, as in {{'step': (5, 5)}}.")
        for name, prior in self.priors.items():
            check_prior(f"{name} in the model '{self.name}'", prior)

    def predict(self, trials: BeliefTrials, values: Array) -> Array:
        """The updates, as people x trials, for `values` of people x free parameters."""
        with blaming_the_model(self.name):
            updates = self.update(trials, **{name: values[:, [index]] for index, name in enumerate(self.priors)})
            return np.broadcast_to(np.asarray(updates, float), trials.e1.shape)


PRIORS = {"S": (1.0, 1.0), "alpha": (1.0, 1.0), "A": (0.0, 1.0), "W": (0.0, 1.0)}
_UPDATES = {"bayes": bayesian, "rl": reinforcement, "m2": partial(reinforcement, W=1)}
# A parameter that is not free in a model stays at its prior mean.
MODELS = tuple(
    BeliefModel(name, _UPDATES[family], {parameter: PRIORS[parameter] for parameter in free})
    for family, models in MODEL_FAMILIES.items()
    for name, free in models.items()
)
BY_NAME = {model.name: model for model in MODELS}
# As rules for simulated people, the adjusted model and the plain update are m2.
ADJUSTED = replace(BY_NAME["m2_alpha+A"], name="adjusted")
UPDATE = replace(ADJUSTED, name="update")
M1 = "rl_alpha+A+W"
M2 = "m2_alpha+A"
OPTIMISTIC_BAYES = "bayes_S+A"
COMPARISONS = {
    "bayes": list(MODEL_FAMILIES["bayes"]),
    "rl": list(MODEL_FAMILIES["rl"]),
    "m1_vs_m2": [M1, M2],
    "m2": list(MODEL_FAMILIES["m2"]),
    "m2_vs_bayes": [M2, OPTIMISTIC_BAYES],
}


def with_added(added: Sequence[BeliefModel]) -> dict[str, BeliefModel]:
    """The paper's models and the user's own, by name."""
    return BY_NAME | {model.name: model for model in added}
