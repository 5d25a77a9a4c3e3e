"""What the judgement task pays: a base amount plus the outcomes of a few trials drawn at random."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from ..basics import Settings, generator
from ..payment import PaidTrial, Payment
from .design import TEST_SESSIONS, JudgementDesign


class PaymentRules(Settings):
    """[payment] in study.toml."""

    incidental = ("stake_format", "total_format", "decimals")

    base: int = Field(default=700, ge=0, description="Paid for taking part. Every amount here is in pence (or cents).")
    drawn_trials: int = Field(default=10, ge=0, le=30, description="Trials drawn from sessions 1 and 3 and paid out.")
    most_extra: int = Field(default=700, ge=0, description="The most that the drawn trials can add.")
    least_total: int = Field(default=500, ge=0, description="Nobody is paid less. The paper gives no floor.")
    stake_format: str = Field(default="{}p", pattern=r"\{\}", description='How a stake is written, as "{} ct".')
    total_format: str = Field(default="£{}", pattern=r"\{\}", description='How a total is written, as "{} €".')
    decimals: int = Field(default=2, ge=0, le=3, description="Decimal places of a total: 2 for pounds, 0 for yen.")

    @model_validator(mode="after")
    def _floor_is_below_base(self) -> Self:
        if self.least_total > self.base:
            raise ValueError("least_total cannot be more than base")
        return self

    def stake(self, amount: int) -> str:
        return self.stake_format.replace("{}", str(amount))

    def signed_stake(self, amount: int) -> str:
        if amount == 0:
            return self.stake(0)
        return ("+" if amount > 0 else "−") + self.stake(abs(amount))

    def money(self, amount: int, decimal_mark: str = ".") -> str:
        number = f"{amount / 10**self.decimals:.{self.decimals}f}"
        return self.total_format.replace("{}", number.replace(".", decimal_mark))


def pay(rules: PaymentRules, design: JudgementDesign, seed: int, outcomes: Mapping[tuple[str, int], int]) -> Payment:
    """Draw the paid trials from the seed alone, and total the payment. A trial that was never reached counts as 0."""
    pool = [(session, trial) for session in TEST_SESSIONS for trial in range(1, design.lengths[session] + 1)]
    shuffled = generator(seed, "payment").permutation(len(pool))
    drawn = sorted(pool[index] for index in shuffled[: rules.drawn_trials])
    trials = tuple(
        PaidTrial(session=session, trial=trial, outcome=outcomes.get((session, trial), 0)) for session, trial in drawn
    )
    extra = min(sum(trial.outcome for trial in trials), rules.most_extra)
    return Payment(trials=trials, total=max(rules.base + extra, rules.least_total))
