"""What a task brings to `simulate`, `recover` and `power`: a population of people, and how they answer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from scipy.special import chdtri

from ..stimuli.assignment import Cell
from ..stimuli.basics import Array, generator
from ..stimuli.errors import UserError, did_you_mean
from ..stimuli.study import Materials, Study
from .cautions import Caution
from .formats.tables import read_table
from .history import TrialHistory
from .model import Distribution, Model, Parameter
from .plan import AnalysisPlan
from .task import OwnCohort

RETEST = 0.7  # the share of a simulated person's trait that is the same on every occasion
_CONFIDENCE_IN_SD = 0.8  # one-sided
OwnModel = TypeVar("OwnModel", bound=Model)
Limits = tuple[float, float]
# Gives one session's trials, person by person, in the columns of a real run. It takes the history of all the sessions
# that are simulated together, with the index of its own first row there. Without a history, no model is asked.
Answers = Callable[[TrialHistory | None, int], pd.DataFrame]


@dataclass(frozen=True)
class SimulationSetup:
    """The design that simulated people go through, and the plan that they are analysed by."""

    study: Study
    materials: Sequence[Materials]  # for each visit
    plan: AnalysisPlan


@dataclass(frozen=True)
class SimulatedPeople:
    """Simulated people at one visit. `shifts` moves their `parameter`, by the condition of the trial."""

    ids: Sequence[str]
    seeds: Sequence[int]
    first_seeds: Sequence[int]  # of their first visit
    cells: Sequence[Cell]
    visit: int = 1
    parameter: str = ""
    shifts: Mapping[str, Array] = field(default_factory=dict)

    def traits(self, count: int, condition: str = "", of: str = "traits") -> Array:
        """Standard normal traits (people x count), correlated across occasions. Each `of` gives independent ones."""
        lasting = [_normals(count, seed, of) for seed in self.first_seeds]
        passing = [_normals(count, seed, of, condition) for seed in self.seeds]
        return np.sqrt(RETEST) * np.array(lasting) + np.sqrt(1 - RETEST) * np.array(passing)


@lru_cache(maxsize=10_000)  # `power` meets the same people under each of its conditions
def _normals(count: int, *stream: object) -> Array:
    return generator(*stream).standard_normal(count)


@dataclass(frozen=True)
class Population(ABC, Generic[OwnModel]):
    """A model, with a mean and an SD over people for each of its parameters.

    `model` is a name, or a model of your own. A parameter that `means` or `sds` lacks keeps its typical value.
    """

    source: ClassVar[str] = "planning.assumed"  # of the default means and SDs, as the code of a caution
    usual: ClassVar[Mapping[str, Parameter]]  # the parameters of our own models
    in_units_of_noise: ClassVar[tuple[str, ...]] = ()  # outcomes that a real effect moves further where noise is less

    model: str | OwnModel = ""
    means: Mapping[str, float] = field(default_factory=dict)
    sds: Mapping[str, float] = field(default_factory=dict)

    @abstractmethod
    def models(self, setup: SimulationSetup) -> dict[str, OwnModel]:
        """The models that can answer on this design, by name."""

    def typical(self, model: OwnModel) -> dict[str, Distribution]:
        """The mean and SD of each of the model's parameters, in their order and on their fitted scales."""
        return {parameter.fitted_name: parameter.typical for parameter in model.parameters}

    @abstractmethod
    def others(self, setup: SimulationSetup) -> dict[str, Limits]:
        """The population's further fields that bear on this design, each with its limits."""

    @abstractmethod
    def noisier(self, factor: float) -> Self:
        """This population with the noise in its answers multiplied by `factor`."""

    def completed(self, setup: SimulationSetup) -> Self:
        """This population with each unset field given its usual value for this design."""
        return self

    def generating(self, setup: SimulationSetup) -> OwnModel:
        """The model that makes the answers."""
        models = self.models(setup)
        if not isinstance(self.model, str):
            if self.model.task != (task := next(iter(models.values())).task):
                raise UserError(
                    f"'{self.model.name}' is a model of the {self.model.task} task, not of the {task} task."
                )
            return self.model
        if self.model not in models:
            raise UserError(f"There is no model '{self.model}' for this design. {did_you_mean(self.model, models)}")
        return models[self.model]

    def check(self, setup: SimulationSetup) -> None:
        """Refuse a name that no model has, since it would be ignored without a word."""
        known = {
            *(one.fitted_name for one in self.usual.values() if one.population),
            *self.typical(self.generating(setup)),
        }
        for name, value in [*self.means.items(), *self.sds.items()]:
            if name not in known:
                raise UserError(f"The population has no parameter '{name}'. {did_you_mean(name, sorted(known))}")
            if not isinstance(value, Real):
                raise UserError(f"The population's {name} must be a number, not {value!r}.")

    def spread(self, model: OwnModel) -> dict[str, tuple[float, float]]:
        """This population's mean and SD of each of the model's parameters."""
        typical = self.typical(model).items()
        return {name: (self.means.get(name, mean), self.sds.get(name, sd)) for name, (mean, sd) in typical}

    def draw(self, setup: SimulationSetup, people: SimulatedPeople, condition: str = "") -> Array:
        """The people's true parameters in this condition, as people x parameters."""
        spread = self.spread(self.generating(setup))
        means, sds = np.reshape(list(spread.values()), (-1, 2)).T
        values = means + sds * people.traits(len(spread), condition)
        shift = people.shifts.get(condition, people.shifts.get(""))
        if shift is None:
            return values
        return self.shifted(setup, values, people.parameter, shift)

    def shifted(self, setup: SimulationSetup, values: Array, parameter: str, shift: Array) -> Array:
        """`values`, with one parameter moved by each person's `shift`."""
        model = self.generating(setup)
        moved = model.outcomes[parameter].fitted_name
        return values + np.outer(shift, [name == moved for name in self.typical(model)])

    def mean_of(self, setup: SimulationSetup, parameter: str) -> float:
        """The population's true mean of an outcome."""
        model = self.generating(setup)
        return self.spread(model)[model.outcomes[parameter].fitted_name][0]


@dataclass(frozen=True)
class SessionLength:
    """The session that gives the primary outcome, and the limits on its number of trials."""

    setting: str  # which holds their number
    session: str
    step: int  # of which the number must be a multiple
    most: int = 5000


@dataclass(frozen=True)
class Recovered:
    """The estimates and winning models from fitting one simulated study."""

    estimates: list[pd.DataFrame]  # with parameter, scale, true, estimate, lower and upper
    winners: list[str]  # the model with most evidence: for each person, or for the study


@dataclass(frozen=True)
class Piloted:
    """What a pilot study says about the population."""

    values: dict[str, float]  # by their names for --set; NaN where it cannot give one
    trials: dict[str, pd.DataFrame] = field(default_factory=dict)  # to draw from, by the population's field for them


class TiedPair(NamedTuple):
    """Two parameters of a model that cannot be told apart."""

    model: str
    parameter: str
    other: str


@dataclass(frozen=True)
class DesignLimits:
    """What a design can and cannot tell apart, however many people do it."""

    tied: Sequence[TiedPair] = ()
    findings: Sequence[Caution] = ()
    cautions: Sequence[Caution] = ()


OwnPopulation = TypeVar("OwnPopulation", bound=Population[Any])


class TaskSimulation(ABC, Generic[OwnCohort, OwnPopulation]):
    """How a task is simulated, and what is usual in planning for it."""

    population_type: type[OwnPopulation]
    usual_people: Sequence[int]  # sample sizes to plan with; the paper's is in the middle
    usual_difference: float  # in the primary outcome
    winner_of: str  # "person" or "study": whom a comparison of models is about
    answer_columns: Sequence[str]  # those that depend on a model's prediction for their own trial

    @abstractmethod
    def length(self, setup: SimulationSetup) -> SessionLength:
        """The session that gives the primary outcome."""

    @staticmethod
    @abstractmethod
    def answers(setup: SimulationSetup, population: OwnPopulation, people: SimulatedPeople, session: str) -> Answers:
        """Draw these people's stimuli and random numbers for one session, and return the function that answers."""

    def cohort(
        self, setup: SimulationSetup, population: OwnPopulation, people: SimulatedPeople, session: str
    ) -> OwnCohort | None:
        """Build the cohort of one condition directly, as a short cut for `power`. None if the task has no short cut.

        Only the leading outcome is asked of it, so its `rows` need not be trials.
        """
        return None

    @abstractmethod
    def recoverable(self, setup: SimulationSetup) -> Sequence[Model]:
        """The models that `recover` tries on this design."""

    @abstractmethod
    def recover(
        self, setup: SimulationSetup, population: OwnPopulation, people: SimulatedPeople, cohort: OwnCohort
    ) -> Recovered:
        """Fit the cohort that these people made, and set its estimates beside their true values."""

    @abstractmethod
    def piloted(self, folder: Path, plan: AnalysisPlan) -> Piloted:
        """Read the population's values from the folder that `fit` wrote for a pilot study."""

    def limits(self, setup: SimulationSetup, population: OwnPopulation) -> DesignLimits:
        """What the design itself can tell apart."""
        return DesignLimits()


def cautious_sd(variance: float, error_variance: float, freedom: int) -> float:
    """The upper confidence limit of an SD between people, or NaN if a pilot study's estimates leave none.

    `variance` is that of the estimates, with its degrees of `freedom`, and holds their errors too. A pilot study's own
    SD is too small more often than not, and a study that is planned with it then lacks power.
    """
    upper = variance * freedom / chdtri(freedom, _CONFIDENCE_IN_SD) - error_variance
    return math.sqrt(upper) if upper > 0 else math.nan


def fitted_table(path: Path, numbers: list[str], texts: Sequence[str] = ("parameter",), **labels: str) -> pd.DataFrame:
    """Read these columns of a table that `fit` wrote, keeping the first visit's rows that have these labels."""
    if not path.is_file():
        raise UserError(
            f"--pilot-fit: {path} does not exist. Fit the pilot study with this release, and give the folder "
            "that `valencelab fit` wrote for this task."
        )
    table = read_table(path, [*numbers, *texts, *labels, "visit"])
    table.require([*numbers, *labels, "visit"], "Fit the pilot again.")
    rows = table.numbers("visit") == table.numbers("visit").min()
    for column, label in labels.items():
        rows &= table.words(column) == label.lower()
    columns = {name: table.text(name) for name in texts} | {name: table.numbers(name) for name in numbers}
    return pd.DataFrame(columns)[rows]
