"""What a study can ask of an outcome."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ...stimuli.errors import UserError, did_you_mean, nearest

CONTRASTS = ("mean", "group", "visit", "condition", "group:visit", "group:condition")
# What a test can allow for besides covariates: each person's value at the first visit, and a crossover's order. No
# covariate's name holds a space.
BASELINE = "baseline"
ORDER = "order of conditions"


@dataclass(frozen=True)
class Question:
    """A contrast, with what its test allows for."""

    contrast: str = "mean"
    adjust: tuple[str, ...] = ()  # covariates, and perhaps BASELINE
    balance: tuple[str, ...] = ()  # factors of the design, whose levels get equal weight
    alpha: float = 0.05
    sign: int = 0  # the estimate's predicted sign, which makes the test one-tailed; 0 for none
    smallest: float = 0  # the smallest effect that matters, if there is one; for a slope, over one SD of the score
    labels: Mapping[str, str] = field(default_factory=dict, compare=False)  # of covariates, as their user wrote them

    def label(self, name: str) -> str:
        """What a document calls a contrast, a factor or a covariate."""
        return self.labels.get(name, name.replace(":", " × ")).replace("_", " ")

    @property
    def tail(self) -> float:
        """The significance level of each tail that is tested."""
        return self.alpha if self.sign else self.alpha / 2

    @property
    def of_a_covariate(self) -> bool:
        return self.contrast not in CONTRASTS

    @property
    def within(self) -> str:
        """The factor that is compared within people, or ""."""
        last = self.contrast.rpartition(":")[2]
        return last if last in ("visit", "condition") else ""

    def as_predicted(self, effect: float) -> float:
        """An effect of this size, which goes the predicted way if there is one."""
        return abs(effect) * self.sign if self.sign else effect

    @property
    def between(self) -> str:
        """The factor or score that is compared between people, or ""."""
        first = self.contrast.partition(":")[0]
        return "" if first in ("mean", "visit", "condition") else first


def refuse_mistyped(contrast: str, covariates: Collection[str] = ()) -> None:
    """Refuse a near miss of one of our contrasts. Any other name may be that of a covariate which is still to come."""
    name = contrast.lower().replace(" ", "")
    ours = name in CONTRASTS or ":".join(reversed(name.split(":"))) in CONTRASTS
    if not ours and name not in covariates and (":" in name or nearest(name, CONTRASTS, likeness=0.8)):
        raise UserError(
            f"'{contrast}' is not a known contrast. {did_you_mean(name, CONTRASTS)} If it is a covariate, give it "
            "a column in the study's covariates.csv before naming it in study.toml.",
            "settings",
        )
