"""Something that a reader should know, as data. The words for it stand in a template."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(init=False, frozen=True)
class Caution:
    """A code with its values.

    The code "judgement.collapsed" is worded by the macro `collapsed` in judgement/templates/cautions.txt, which
    takes the values as its arguments.
    """

    code: str
    values: dict[str, Any]

    def __init__(self, code: str, /, **values: Any) -> None:
        object.__setattr__(self, "code", code)
        object.__setattr__(self, "values", values)


def without_repeats(cautions: Iterable[Caution]) -> list[Caution]:
    """The cautions in their order, with duplicates removed."""
    kept = []
    for caution in cautions:
        if caution not in kept:
            kept.append(caution)
    return kept
