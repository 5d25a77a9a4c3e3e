"""The three ways to find a display's luminance, and the check on fresh patches."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ...analysis.display.luminance import BadReading, check_readings, fit_curve, worst_error
from ...analysis.formats.profile import Luminance, Reading
from ...stimuli.basics import Array
from ...stimuli.dial import Dial
from ...stimuli.display import GREYS
from ...stimuli.errors import UserError
from ...stimuli.scenes.calibration import match
from ...stimuli.scenes.elements import Canvas, Theme
from ..sitting.stage import Stage
from .prompts import ask_number

PATCHES = (*range(0, 255, 8), 255)
LARGEST_ERROR = {"photometer": 0.03, "eye": 0.05}  # on fresh patches, as a share of the range
# Each is matched against stripes of two luminances that are known by then.
_HALVINGS = ((0, 1), (0, 0.5), (0.5, 1), (0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1))
_LIKELY_MIDDLE = 160, 210  # the grey of half luminance, for gammas from 1.5 to 3.5
_MOST_TRIES = 3
_SCALED = (
    "A screen that is scaled, as a Mac's often is, blurs the stripes: choose the resolution that has exactly half of "
    "the panel's pixels each way, or use a photometer."
)
_FRESH_PAIRS = ((0.1, 0.7), (0.2, 1.0), (0.0, 0.4))
_FRESH_LEVELS = (0.1, 0.25, 0.4, 0.5, 0.65, 0.8)


@dataclass(frozen=True)
class Source:
    """Luminance readings, and where they came from."""

    method: Literal["photometer", "eye", "psychopy"]
    name: str
    readings: Sequence[Reading]


def measure_luminance(stage: Stage, given: Source | None) -> Luminance:
    """Start again, a few times, until the curve holds on fresh patches."""
    for _ in range(_MOST_TRIES):
        source = given or _choose(stage)
        curve, how = fit_curve(source.readings)
        if given:
            question = "Now the curve is checked on fresh patches. How?"
            by_meter = stage.option(question, ["With a photometer", "By eye"]) == 0
        else:
            by_meter = source.method == "photometer"
        if by_meter:
            way = "photometer"
            checks = _fresh_readings(stage, curve, source.readings)
        else:
            way = "eye"
            checks = _fresh_matches(stage, curve)
        error = worst_error(curve, checks)
        if error <= LARGEST_ERROR[way]:
            return Luminance(
                method=source.method,
                detail=f"{source.name}; {how}",
                readings=tuple(source.readings),
                curve=tuple(curve.tolist()),
                checked_by=way,
                checks=tuple(checks),
                check_error=error,
            )
        stage.read(
            f"The check failed: a fresh patch was {error:.1%} of the range off, and {LARGEST_ERROR[way]:.0%} is "
            "allowed.\n\nLet the monitor warm up for half an hour, and turn off its automatic brightness, dynamic "
            "contrast and night light. Then measure again."
        )
        if given and stage.option("What now?", ["Repeat the check", "Measure the luminance anew"]):
            given = None
    raise UserError(
        f"The check on fresh patches failed {_MOST_TRIES} times, so nothing was saved. {_SCALED}", "calibrate"
    )


def _choose(stage: Stage) -> Source:
    ways = ["With a photometer, typing in its readings (best; 10 minutes)", "By eye (3 minutes)"]
    for _ in range(_MOST_TRIES):
        if stage.option("How will you measure the luminance?", ways) == 0:
            return Source("photometer", "photometer readings, typed in", _typed_readings(stage))
        if readings := _matched_readings(stage):
            return Source("eye", "matched by eye", readings)
        stage.read(f"No ordinary monitor gives that match. Try again from further away. {_SCALED}")
    raise UserError(f"Matching by eye does not work on this screen, so no profile was saved. {_SCALED}", "calibrate")


def _typed_readings(stage: Stage) -> list[Reading]:
    stage.read(
        "Set the lights as they will be in the task. Aim the photometer at the square in the centre, and type each "
        "reading in cd/m²."
    )
    readings = [_read(stage, grey, f"Patch {number} of {len(PATCHES)}") for number, grey in enumerate(PATCHES, 1)]
    while True:
        try:
            check_readings(readings)
            return readings
        except BadReading as bad:
            again = ["Measure that patch again", "Measure every patch again"]
            if stage.option(f"Patch {bad.index + 1}: {bad}", again):
                return _typed_readings(stage)
            readings[bad.index] = _read(stage, PATCHES[bad.index], f"Patch {bad.index + 1} again")


def _read(stage: Stage, grey: int, label: str) -> Reading:
    return Reading(
        grey=grey,
        luminance=ask_number(stage, f"{label}: grey {grey}. What does the photometer read?", 0, 5000, grey=grey),
    )


def _fresh_readings(stage: Stage, curve: Array, used: Sequence[Reading]) -> list[Reading]:
    fresh = np.setdiff1d(GREYS, [reading.grey for reading in used])
    pool = fresh if len(fresh) > 100 else GREYS
    greys = [int(pool[np.abs(pool - _grey_at(curve, level)).argmin()]) for level in _FRESH_LEVELS]
    return [_read(stage, grey, f"Check {number} of {len(greys)}") for number, grey in enumerate(greys, 1)]


def _matched_readings(stage: Stage) -> list[Reading]:
    """Nothing if a match is one that no monitor gives."""
    greys: dict[float, int] = {0: 0, 1: 255}
    for number, (low, high) in enumerate(_HALVINGS, 1):
        greys[(low + high) / 2] = _match(stage, f"Match {number} of {len(_HALVINGS)}", greys[low], greys[high])
        between = greys[low] < greys[(low + high) / 2] < greys[high]
        if not between or not _LIKELY_MIDDLE[0] <= greys[0.5] <= _LIKELY_MIDDLE[1]:
            return []
    return [Reading(grey=grey, luminance=level) for level, grey in sorted(greys.items())]


def _fresh_matches(stage: Stage, curve: Array) -> list[Reading]:
    checks = []
    for number, pair in enumerate(_FRESH_PAIRS, 1):
        dark, light = (_grey_at(curve, level) for level in pair)
        grey = _match(stage, f"Check {number} of {len(_FRESH_PAIRS)}", dark, light)
        checks.append(Reading(grey=grey, luminance=float(curve[dark] + curve[light]) / 2))
    return checks


def _match(stage: Stage, label: str, dark: int, light: int) -> int:
    width, height = stage.screen.facts.framebuffer_px
    question = (
        f"{label}. Face the screen squarely, and lean back or squint until the stripes blur. Make the inner square "
        "as bright as its surround."
    )
    # A Retina screen is often resampled on its way to the panel, which would darken stripes of one pixel.
    stripe_px = 1 if stage.screen.facts.window_px == stage.screen.facts.framebuffer_px else 12
    draw = partial(match, Canvas((width, height), Theme()).unit_px, question, (dark, light), stripe_px)
    # It starts well off the answer and must be moved, so that a match is really made.
    start = (3 * dark + light) // 4
    dial = Dial(start, (1, 254), stage.keymap.up, stage.keymap.down)
    grey = start
    while grey == start:
        grey = stage.ask([dial], lambda time: draw(int(dial.text(time)))).whole[0]
    return grey


def _grey_at(curve: Array, level: float) -> int:
    return int(np.abs((curve - curve[0]) / np.ptp(curve) - level).argmin())
