"""One template tells what was done, for a manuscript, and what will be done, for a preregistration."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tense:
    """In a template, `t("saw", "see")` is "saw" or "will see", and `t.were` is "were" or "will be"."""

    future: bool

    def __call__(self, past: str, plain: str) -> str:
        return f"will {plain}" if self.future else past

    @property
    def was(self) -> str:
        return self("was", "be")

    @property
    def were(self) -> str:
        return self("were", "be")

    @property
    def had(self) -> str:
        return self("had", "have")


PAST = Tense(future=False)
FUTURE = Tense(future=True)
