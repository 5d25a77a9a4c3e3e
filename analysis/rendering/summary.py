"""What a command prints of its result, in plain sentences."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    title: str
    findings: list[str]
    cautions: list[str]


@dataclass(frozen=True)
class Summary:
    topics: Sequence[Topic]
    notes: Sequence[str] = ()  # about the data as a whole
