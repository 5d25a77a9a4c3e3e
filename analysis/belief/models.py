"""The sixteen models of Kuzmanovic & Rigoux (2017), Table 1 and Methods. Updates are in percentage points."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, partial
from itertools import compress, product
from typing import ClassVar

import numpy as np

from ...stimuli.basics import Array
from ..history import ModelTrials
from ..model import Model, Parameter, distribution


@dataclass(frozen=True)
class BeliefTrials(ModelTrials):
    """The belief trials that a model reads, as people x trials in percent. `scale` has the answer scale's ends."""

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
        """The kind of event: -1 if it is adverse, 1 if desirable, and 0 if neutral."""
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
        """The change from E1 to `e2`, signed so that a move towards the news is positive."""
        return self.direction * (self.e1 - e2)


def _odds(percent: Array) -> Array:
    """Convert percentages to odds. Answers of 0 and 100 count as half a point inside the scale."""
    percent = np.clip(percent, 0.5, 99.5)
    return percent / (100 - percent)


def bayesian(trials: BeliefTrials, S: Array | float = 1, A: Array | float = 0) -> Array:
    """The rational Bayesian update, scaled by S, and by A more after good news than after bad."""
    return trials.bayes_update * (S + A * trials.valence)


def reinforcement(trials: BeliefTrials, alpha: Array | float = 1, A: Array | float = 0, W: Array | float = 0) -> Array:
    """The error, times a learning rate of alpha ± A, and discounted by personal knowledge with the weight W."""
    return (alpha + A * trials.valence) * trials.error * (1 - W * trials.personal)


# The simulated people are the paper's own: each population has its mean and SD.
PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("S", 1, 1, label="the size of updates against a Bayesian's", null=1, population=(0.61, 0.15)),
        Parameter("alpha", 1, 1, label="the learning rate", null=1, population=(0.75, 0.17)),
        Parameter(
            "A", 0, 1, label="the tendency to learn more from good news than from bad", null=0, population=(0.06, 0.10)
        ),
        Parameter("W", 0, 1, label="the weight of personal knowledge", null=0, population=(0.86, 0.25)),
    )
}


@dataclass(frozen=True)
class BeliefModel(Model):
    """A rule for updating, to be fitted, simulated or planned with.

    Args:
        name: What the tables call it.
        update: A function `update(trials, **parameters)` that gives each update towards the news, as people x trials.
            `trials` is a `BeliefTrials`. Each parameter is a column with a value for each person, on its natural scale.
        priors: A tuple of `Parameter`s. Those that need only a prior mean and SD can be a dict, as {"step": (5, 5)}.
        label: What the documents call it, as "the model with two learning rates".
        equation: Its equation for the documents, as "update = step + A v".
    """

    task: ClassVar = "belief"

    name: str
    update: Callable[..., Array]
    priors: Sequence[Parameter] | Mapping[str, tuple[float, float]]
    _: KW_ONLY
    label: str = ""
    equation: str = ""

    def __post_init__(self) -> None:
        parameters = self.priors
        if isinstance(parameters, Mapping):
            priors = {name: distribution(f"The prior of '{name}'", pair) for name, pair in parameters.items()}
            parameters = [Parameter(name, *prior, null=prior.mean) for name, prior in priors.items()]
        self._declare(parameters, PARAMETERS)

    def predict(self, trials: BeliefTrials, fitted: Array) -> Array:
        """The updates, as people x trials, for `fitted` values of people x parameters."""
        if self.name not in USUAL_MODELS:
            trials = trials.copy()
        with self.errors_named():
            return np.broadcast_to(np.asarray(self.update(trials, **self.natural(fitted)), float), trials.e1.shape)


def _family(
    name: str, update: Callable[..., Array], parameters: list[str], label: str, equation: str
) -> list[BeliefModel]:
    """A model for every choice of which parameters are free. Its name lists them, and the rest keep their defaults."""
    models = []
    for chosen in product((True, False), repeat=len(parameters)):
        free = list(compress(parameters, chosen))
        in_words = " and ".join(filter(None, [", ".join(free[:-1]), *free[-1:]])) or "nothing"
        words = {"label": f"{label} with {in_words} free", "equation": equation}
        models.append(BeliefModel(f"{name}_{'+'.join(free) or 'none'}", update, [PARAMETERS[p] for p in free], **words))
    return models


FAMILIES = {
    "bayes": _family("bayes", bayesian, ["S", "A"], "the Bayesian model", "update = (S + A × v) × B"),
    "rl": _family(
        "rl",
        reinforcement,
        ["alpha", "A", "W"],
        "the reinforcement-learning model",
        "update = (alpha + A × v) × EE × (1 − W × rP)",
    ),
    "m2": _family(
        "m2", partial(reinforcement, W=1), ["alpha", "A"], "model m2", "update = (alpha + A × v) × EE × (1 − rP)"
    ),
}
PAPERS_MODELS = {model.name: model for family in FAMILIES.values() for model in family}
M1 = "rl_alpha+A+W"
M2 = "m2_alpha+A"
OPTIMISTIC_BAYES = "bayes_S+A"
COMPARISONS = {
    "bayes": [model.name for model in FAMILIES["bayes"]],
    "rl": [model.name for model in FAMILIES["rl"]],
    "m1_vs_m2": [M1, M2],
    "m2": [model.name for model in FAMILIES["m2"]],
    "m2_vs_bayes": [M2, OPTIMISTIC_BAYES],
}


class _PlainUpdate(BeliefModel):
    """The mean update after good news minus that after bad. It gives an asymmetry, and no learning rate."""

    @property
    def outcomes(self) -> dict[str, Parameter]:
        return {"A": super().outcomes["A"]}


# Without eBR, E1 stands in its place, and m2 becomes the learning rates of the classic literature.
CLASSIC = replace(
    PAPERS_MODELS[M2], name="classic", label="the classic model", equation="update = (alpha + A × v) × EE"
)
# These two have estimators of their own. As rules for simulated people, they are m2.
ADJUSTED = replace(PAPERS_MODELS[M2], name="adjusted", label="the adjusted model", equation="")
UPDATE = _PlainUpdate("update", ADJUSTED.update, ADJUSTED.priors, label="the plain update")
USUAL_MODELS = {model.name: model for model in (ADJUSTED, UPDATE, CLASSIC, *PAPERS_MODELS.values())}
# Any further model that is listed here is fitted, compared and described just as a user's is.
MODELS = dict(USUAL_MODELS)


def further_models(added: Sequence[BeliefModel]) -> dict[str, BeliefModel]:
    """The models that come from neither literature, by name. They are fitted in the paper's way."""
    return {model.name: model for model in (*MODELS.values(), *added) if model.name not in USUAL_MODELS}
