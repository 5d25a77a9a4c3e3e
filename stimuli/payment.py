"""What a run has earned, as it is shown and as its record keeps it."""

from .basics import Many, Settings


class PaidTrial(Settings):
    session: str
    trial: int
    outcome: int


class Payment(Settings):
    """The trials that were drawn, and what the person is owed in pence."""

    trials: Many[PaidTrial]
    total: int
