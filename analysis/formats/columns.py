"""Every column of the data, with its meaning and unit. The writer, the reader, the docs and the export use this."""

from dataclasses import dataclass
from typing import Literal

from ...stimuli.basics import Task


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["text", "number", "switch"]
    meaning: str
    unit: str = ""
    needed: bool = False  # by `fit`
    low: float = float("-inf")
    high: float = float("inf")


def _percent(name: str, meaning: str) -> Column:
    return Column(name, "number", meaning, "percent", needed=True, low=0, high=100)


def _seconds(name: str, meaning: str) -> Column:
    return Column(name, "number", meaning, "s")


PARTICIPANT = Column("participant", "text", "The person's ID", needed=True)
_WHO = (
    PARTICIPANT,
    Column("group", "text", "The person's group; empty in a study without groups"),
    Column("visit", "number", "Visit, counted from 1"),
)
_TRIAL = Column("trial", "number", "Trial within its session, counted from 1")
# A one-character column comes last, so that a row which has all its cells is whole.
_ORIGIN = (
    Column("pilot", "switch", "1 in a pilot run"),
    Column("simulated", "switch", "1 if a simulated participant answered"),
)
_HOW = (
    Column("paused", "switch", "1 if the task was put on hold during the trial; its response times are not analysed"),
    Column(
        "sitting", "number", "1 at first, and one more after each resume. Onsets count from its start or last pulse"
    ),
    *_ORIGIN,
)

BELIEF = (
    *_WHO,
    Column("session", "text", "practice or main"),
    _TRIAL,
    Column("event", "text", "The life event, as shown"),
    _percent("ebr", "Estimated base rate: the risk of an average person"),
    _percent("e1", "First estimate of one's own risk"),
    _percent("br", "Base rate shown"),
    _percent("e2", "Second estimate of one's own risk"),
    Column("p_good", "number", "The chance that the news was good, before it was drawn; empty for a fixed rate"),
    _seconds("ebr_onset", "Onset of the eBR question"),
    _seconds("ebr_rt", "Time to confirm eBR"),
    _seconds("e1_onset", "Onset of the E1 question"),
    _seconds("e1_rt", "Time to confirm E1"),
    _seconds("br_onset", "Onset of the base rate"),
    _seconds("e2_onset", "Onset of the E2 question"),
    _seconds("e2_rt", "Time to confirm E2"),
    Column("status", "text", "ok, missed (a deadline passed) or interrupted (the run stopped after BR appeared)"),
    *_HOW,
)

JUDGEMENT = (
    *_WHO,
    Column("session", "text", "practice, 1, 2 or 3"),
    _TRIAL,
    Column("win_side", "text", "left or right: the lean that wins for this person"),
    Column("ambiguity", "number", "Tilt from -1 to 1, positive towards the WIN side", needed=True, low=-1, high=1),
    Column("tilt_deg", "number", "Tilt on the screen, positive clockwise", "degrees"),
    Column("contrast", "number", "Contrast as a share of the display's range"),
    Column("win", "number", "Amount offered", "pence", needed=True, low=0),
    Column("loss", "number", "Amount threatened", "pence", needed=True, low=0),
    Column("leaned", "text", "WIN or LOSS; a seeded coin decides at exactly vertical"),
    Column("choice", "text", "REW or SAFE; empty if a deadline passed", needed=True),
    _seconds("rt", "Time from the onset of the flash to the choice"),
    Column("outcome", "number", "Amount won, or lost if negative", "pence"),
    _seconds("stakes_onset", "Onset of the stakes"),
    _seconds("flash_onset", "Onset of the Gabor"),
    Column("delay_ms", "number", "Time from the confirm key to the onset of the Gabor", "ms"),
    Column("timed_by", "text", "frames, or clock on a pilot's screen without vertical sync"),
    Column("refresh_hz", "number", "Measured refresh rate; empty if timed by the clock", "Hz"),
    Column("frames_planned", "number", "Whole number of frames nearest the set duration"),
    Column("frames", "number", "Refreshes for which the Gabor stood; empty if timed by the clock"),
    Column("dropped_frames", "number", "Refreshes missed during the flash; they lengthen it only at its end"),
    Column("duration_ms", "number", "Duration of the flash by the software's clock", "ms"),
    Column("timing_flag", "text", "ok, long or short: off by a frame or more, or by 20 ms if timed by the clock"),
    Column("display", "text", "Computer and display profile"),
    *_HOW,
)

MOOD = (
    *_WHO,
    Column("point", "text", "start, after_1 or after_3"),
    Column("scale", "text", "valence or activation (Affect Grid), or the scale that the word belongs to"),
    Column("item", "text", "The word that was rated, or affect_grid"),
    Column("response", "number", "1 to 9 on the Affect Grid, 1 to 5 for a word"),
    Column("score", "number", "The response, reversed where the item says so. A scale's score is their sum"),
    _seconds("rt", "Time to confirm the answer"),
    *_ORIGIN,
)

FUNNEL = (
    *_WHO,
    Column("question", "text", "purpose, odd, believable or invented"),
    Column("answer", "text", "The option chosen, as shown"),
    Column("suspicious", "switch", "1 if the answer shows that the person saw through the task"),
    *_ORIGIN,
)

PEOPLE = (
    PARTICIPANT,
    _WHO[1],
    Column("win_side", "text", "left or right: the lean that wins for this person"),
    Column("group_overridden", "switch", "1 if the assistant chose the group"),
    Column("age", "number", "Age", "years"),
    Column("sex", "text", "female, male or other"),
    Column("handedness", "text", "left, right or ambidextrous"),
    Column("excluded", "text", "The reason for exclusion in study.toml; empty if included"),
)

PAYMENTS = (
    PARTICIPANT,
    Column("visit", "number", "Visit; empty for someone who withdrew, whose visits are added up"),
    Column("date", "text", "The day of the run, or of the withdrawal"),
    Column("drawn", "text", "The paid trials, each as session/trial:outcome"),
    Column("total", "number", "Amount to pay", "pence"),
    Column("total_text", "text", "The same amount, with its currency"),
)

TRIALS: dict[Task, tuple[Column, ...]] = {"belief": BELIEF, "judgement": JUDGEMENT}


def names(columns: tuple[Column, ...]) -> list[str]:
    return [column.name for column in columns]
