"""The ways to find a display's luminance, and the check on fresh patches."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ...analysis.display.luminance import BadReading, check_readings, could_follow, fit_curve, worst_error
from ...analysis.formats.profile import Luminance, Reading
from ...stimuli.basics import Array
from ...stimuli.dial import Dial
from ...stimuli.display import GREYS
from ...stimuli.errors import UserError
from ...stimuli.scenes.calibration import match, patch
from ...stimuli.scenes.elements import Canvas, Theme
from ..sitting.stage import GoBack, Stage
from .patches import Patches
from .prompts import in_turn, until_done

PATCHES = (*range(0, 255, 8), 255)
LARGEST_ERROR = {"photometer": 0.03, "eye": 0.05}  # on fresh patches, as a share of the range
# Pairs of luminances for matching by eye. Each match finds the grey midway between two that are already known.
_HALVINGS = ((0, 1), (0, 0.5), (0.5, 1), (0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1))
_LIKELY_MIDDLE = 160, 210  # the grey of half luminance, for gammas from 1.5 to 3.5
_MOST_TRIES = 3
_SCALING_ADVICE = (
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


def measure_luminance(patches: Patches, given: Source | None) -> Luminance:
    """Fit the luminance curve and check it on fresh patches. After a failed check, start again, a few times at most."""
    stage = patches.stage
    for _ in range(_MOST_TRIES):
        source = given or _measure_source(patches)
        curve, how = fit_curve(source.readings)
        by_eye = source.method == "eye"
        if given:
            by_eye = not _by_instrument(patches, "Now the curve is checked on fresh patches. How?")
        way = "eye" if by_eye else "photometer"
        if by_eye:
            checks = until_done(partial(in_turn, len(_FRESH_PAIRS), partial(_fresh_match, stage, curve)))
        else:
            checks = until_done(partial(in_turn, len(_FRESH_LEVELS), partial(_fresh_reading, patches, curve, source)))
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
        f"The check on fresh patches failed {_MOST_TRIES} times, so nothing was saved. {_SCALING_ADVICE}", "calibrate"
    )


def _by_instrument(patches: Patches, question: str) -> bool:
    """Ask the assistant how to measure. True for a colorimeter or photometer, False for by eye."""
    meter = ["With the colorimeter, which reads by itself (best)"] if patches.command else []
    chosen = patches.stage.option(question, [*meter, "With a photometer, typing in its readings", "By eye"])
    patches.by_meter = chosen < len(meter)
    if chosen <= len(meter):
        text = "Set the lights as in the task. Aim the instrument at this square, and press Enter."
        patches.stage.press(patch(128, text, kind="page"))
    return chosen <= len(meter)


def _measure_source(patches: Patches) -> Source:
    stage = patches.stage
    failures = 0
    while failures < _MOST_TRIES:
        by_instrument = _by_instrument(patches, "How will you measure the luminance?")
        began_by_meter = patches.by_meter
        try:
            readings = _readings(patches) if by_instrument else _matched_readings(stage)
        except GoBack:
            continue
        if by_instrument:
            ways = {"read by a colorimeter": began_by_meter, "typed in": not patches.by_meter}
            return Source("photometer", f"photometer readings, {' and then '.join(filter(ways.get, ways))}", readings)
        if readings:
            return Source("eye", "matched by eye", readings)
        failures += 1
        stage.read(f"No ordinary monitor gives that match. Try again from further away. {_SCALING_ADVICE}")
    raise UserError(
        f"Matching by eye does not work on this screen, so no profile was saved. {_SCALING_ADVICE}", "calibrate"
    )


def _readings(patches: Patches) -> list[Reading]:
    readings = in_turn(len(PATCHES), partial(_next_reading, patches))
    while True:
        try:
            check_readings(readings)
            return readings
        except BadReading as bad:
            with suppress(GoBack):
                if patches.stage.option(str(bad), ["Measure just that again", "Measure every patch again"]):
                    return _readings(patches)
                for index in bad.indices:
                    readings[index] = patches.read(PATCHES[index], f"Patch {index + 1} again")


def _next_reading(patches: Patches, readings: list[Reading]) -> Reading:
    """Read the next patch. A typed reading that is implausible after the last one is questioned at once."""
    while True:
        reading = patches.read(PATCHES[len(readings)], f"Patch {len(readings) + 1} of {len(PATCHES)}")
        if patches.by_meter or not readings or could_follow(readings[-1], reading):
            return reading
        question = f"{reading.luminance:g} is unlikely after {readings[-1].luminance:g} for the patch before."
        ways = ["Type this one again", "Go back to the patch before", "Both are right"]
        match patches.stage.option(question, ways):
            case 1:
                raise GoBack
            case 2:
                return reading


def _fresh_reading(patches: Patches, curve: Array, source: Source, done: list[Reading]) -> Reading:
    """Read the next check patch, and once more if it is off, so that a slip does not fail the whole calibration."""
    fresh = np.setdiff1d(GREYS, [reading.grey for reading in source.readings])
    pool = fresh if len(fresh) > 100 else GREYS
    grey = int(pool[np.abs(pool - _grey_at(curve, _FRESH_LEVELS[len(done)])).argmin()])
    check = patches.read(grey, f"Check {len(done) + 1} of {len(_FRESH_LEVELS)}")
    if worst_error(curve, [check]) > LARGEST_ERROR["photometer"]:
        return patches.read(grey, f"{check.luminance:g} is unlikely. Check {len(done) + 1} again")
    return check


def _matched_readings(stage: Stage) -> list[Reading]:
    """Find relative luminances by matching by eye. Returns [] if a match is implausible for any monitor."""
    greys: dict[float, int] = {0: 0, 1: 255}
    done = 0
    while done < len(_HALVINGS):
        low, high = _HALVINGS[done]
        try:
            greys[(low + high) / 2] = _match(stage, f"Match {done + 1} of {len(_HALVINGS)}", greys[low], greys[high])
        except GoBack:
            if done == 0:
                raise
            done -= 1
            continue
        between = greys[low] < greys[(low + high) / 2] < greys[high]
        if not between or not _LIKELY_MIDDLE[0] <= greys[0.5] <= _LIKELY_MIDDLE[1]:
            return []
        done += 1
    return [Reading(grey=grey, luminance=level) for level, grey in sorted(greys.items())]


def _fresh_match(stage: Stage, curve: Array, done: list[Reading]) -> Reading:
    dark, light = (_grey_at(curve, level) for level in _FRESH_PAIRS[len(done)])
    grey = _match(stage, f"Check {len(done) + 1} of {len(_FRESH_PAIRS)}", dark, light)
    return Reading(grey=grey, luminance=float(curve[dark] + curve[light]) / 2)


def _match(stage: Stage, label: str, dark: int, light: int) -> int:
    width, height = stage.screen.facts.framebuffer_px
    question = (
        f"{label}. Face the screen squarely, and lean back or squint until the stripes blur. Make the inner square "
        "as bright as its surround. It starts too dark, and must be moved."
    )
    # A Retina screen is often resampled on its way to the panel, which would darken stripes of one pixel.
    stripe_px = 1 if stage.screen.facts.window_px == stage.screen.facts.framebuffer_px else 12
    draw = partial(match, Canvas((width, height), Theme()).unit_px, question, (dark, light), stripe_px)
    start = (3 * dark + light) // 4  # well off the answer, so that a match is really made
    dial = Dial(start, (1, 254), stage.keymap.up, stage.keymap.down)
    grey = start
    while grey == start:
        grey = stage.ask([dial], lambda time: draw(int(dial.text(time)))).whole[0]
    return grey


def _grey_at(curve: Array, level: float) -> int:
    return int(np.abs((curve - curve[0]) / np.ptp(curve) - level).argmin())
