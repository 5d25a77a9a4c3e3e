"""A column of the data with its meaning and unit, and the columns that every task has.

The writer, the reader, the manual and the export all use these declarations.
"""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Literal


@dataclass(frozen=True)
class Column:
    """A column of the data, as it is written, read and documented."""

    name: str
    kind: Literal["text", "number", "switch"]
    meaning: str
    _: KW_ONLY
    unit: str = ""
    needed: bool = False  # `fit` refuses a file without it
    analysed: bool = False  # an imported number or switch is read only if it is needed or analysed
    answer: bool = False  # it holds a participant's answer, so --missing applies to it
    optional: bool = False  # written only by a design that uses it
    private: bool = False  # an export replaces its values with numbered labels
    low: float = float("-inf")
    high: float = float("inf")
    also: tuple[str, ...] = ()  # other programs' names for it, which are suggested but never assumed
    words: tuple[str, ...] = ()  # every value that it can hold, so it is recognised under another name
    usual: str = ""  # what to offer for --constant, where a design may never vary it


Columns = tuple[Column, ...]


def seconds(name: str, meaning: str, analysed: bool = False, optional: bool = False) -> Column:
    """A column of times."""
    return Column(name, "number", meaning, unit="s", analysed=analysed, answer=analysed, optional=optional)


def times_of(name: str, label: str, usual: bool = False) -> Columns:
    """The onset and response-time columns of an answer. If `usual`, every run has them and its time is analysed."""
    return (
        seconds(f"{name}_onset", f"Onset of the question about {label}", optional=not usual),
        seconds(f"{name}_rt", f"Time to confirm {label}", analysed=usual, optional=not usual),
    )


def names(columns: Iterable[Column]) -> list[str]:
    return [column.name for column in columns]


_ID_NAMES = "participant_id participant_private_id subject subject_id subject_nr subjid subj sub pid ppt id"
PARTICIPANT = Column("participant", "text", "The person's ID", needed=True, also=tuple(_ID_NAMES.split()))
GROUP = Column("group", "text", "The person's group; empty in a study without groups")
WHO = (PARTICIPANT, GROUP, Column("visit", "number", "Visit, counted from 1", analysed=True))
CONDITION = Column("condition", "text", "The condition of the visit or the event; empty in a study without any")
PLACE = (
    CONDITION,
    Column("block", "text", "In other programs' files, the block within which trials are numbered", optional=True),
    Column("trial", "number", "Trial within its session, counted from 1", analysed=True),
)
# A one-character column comes last, so that a row which has all its cells is whole.
ORIGIN = (
    Column("pilot", "switch", "1 in a pilot run", analysed=True),
    Column("simulated", "switch", "1 if a simulated participant answered", analysed=True),
)
HOW = (
    Column("scan", "number", "Scan within its session, counted from 1, where a session has several", optional=True),
    Column(
        "paused",
        "switch",
        "1 if the task was put on hold during the trial; its response times are not analysed",
        analysed=True,
    ),
    Column(
        "sitting", "number", "1 at first, and one more after each resume. Onsets count from its start or last pulse"
    ),
    *ORIGIN,
)
FITTED = Column("fitted", "switch", "1 if the study's fit counts this trial, for any of its outcomes")
