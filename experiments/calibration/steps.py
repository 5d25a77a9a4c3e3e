"""`valencelab calibrate`: from a bare monitor to a display profile, step by step on that monitor."""

import re
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import date
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

from ...analysis.display.report import calibration_page
from ...analysis.formats import disk
from ...analysis.formats.profile import NO_SYNC, SYNC_REMEDY, Profile, ScreenFacts
from ...analysis.loading.materials import wording
from ...stimuli.dial import Dial
from ...stimuli.errors import UserError
from ...stimuli.keys import KeyMap
from ...stimuli.scenes import calibration as scenes
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Canvas, Scene, Theme
from ...stimuli.study import Study
from ..devices import profiles
from ..devices.interface import Screen
from ..devices.lab import Lab
from ..sitting.flash import measure_refresh
from ..sitting.stage import GoBack, Stage, Stop
from .patches import Patches
from .photometry import Source, measure_luminance
from .prompts import ask_number, in_turn, until_done

_MENU: dict[str, str | list[str]] = {
    "experimenter.menu": "This is on hold.\n\nEnter: carry on\nB: go back a step\nE: stop without saving",
    "experimenter.really_end": "Stop, and lose what has been measured?\n\nX: yes, stop\nEnter: no, carry on",
}
_WELCOME = (
    "This takes 5 to 15 minutes. You need a tape measure, a spirit level or plumb line, and if possible a "
    "photometer.\n\nThe monitor should have been on for half an hour, at its own resolution, with automatic "
    "brightness, dynamic contrast and night light off. Leave its settings alone from now on.\n\nAt any time, Esc "
    "lets you go back a step, or stop."
)
_ASPECT_TOLERANCE = 0.03
_REPORTED_WIDTH_TOLERANCE = 0.1
_WIDEST_LIKELY_CM = 130
_LIKELY_DISTANCE_CM = 35, 150


def calibrate(
    lab: Lab, name: str | None, screen_number: int | None, keymap: KeyMap, source: Source | None, avoid_port: str = ""
) -> tuple[Profile, Path]:
    """Calibrate a display, and return the saved profile and its report. The keys of `keymap` are tested too.

    `avoid_port` is the port of the study's trigger box, which a colorimeter's program must leave alone.
    """
    profiles.check_name(name or "screen")
    numbers = [screen_number] if screen_number else range(1, lab.count_screens() + 1)
    for number in cycle(numbers):
        with closing(lab.open_screen(number)) as screen:
            stage = _stage(lab, screen)
            try:
                question = "Will participants sit at this screen?"
                if len(numbers) > 1 and until_done(partial(stage.option, question, ["Yes", "No, try the next one"])):
                    continue
                with closing(Patches(stage, lab.meter_command, avoid_port)) as patches:
                    profile = _measure(patches, name or f"screen{number}", lab.computer, keymap, source)
            except Stop:
                break
        page = profiles.save(profile).with_suffix(".html")
        disk.replace_file(page, calibration_page(profile).encode())
        return profile, page
    raise UserError("The calibration was stopped, and nothing was saved.")


def try_keys(lab: Lab, keymap: KeyMap, screen_number: int) -> None:
    """`valencelab keys`: ask for each response key in turn, to test it before a participant depends on it."""
    with closing(lab.open_screen(screen_number)) as screen:
        try:
            until_done(partial(_try_keys, _stage(lab, screen), keymap))
        except Stop:
            raise UserError(
                "The check was stopped. If a key did nothing, plug its keyboard or box in, and try again."
            ) from None


def _stage(lab: Lab, screen: Screen) -> Stage:
    return Stage(screen, lab.open_keys(screen), wording(_MENU, Study(seed=0)), can_pause=False, can_go_back=True)


def _measure(patches: Patches, name: str, computer: str, keymap: KeyMap, source: Source | None) -> Profile:
    stage = patches.stage
    until_done(partial(stage.read, _WELCOME))
    refresh = measure_refresh(stage, attempts=3)
    if not refresh.synced:
        raise UserError(f"{NO_SYNC}, so no profile was saved. {SYNC_REMEDY}", "calibrate")
    steps: list[Callable[[], Any]] = [
        partial(_try_keys, stage, keymap),
        partial(_size_cm, stage),
        partial(_distance_cm, stage),
        partial(stage.press, scenes.level(stage.words("common.go_on"))),
        partial(measure_luminance, patches, source),
    ]
    results = until_done(lambda: in_turn(len(steps), lambda done: steps[len(done)]()))
    steps[-1] = partial(measure_luminance, patches, None)
    while True:
        _, (width_cm, height_cm), distance_cm, _, luminance = results
        summary = (
            f"The picture is {width_cm:g} x {height_cm:g} cm, at {refresh.hz:.0f} Hz, and {distance_cm:g} cm from the "
            f"eyes. Its luminance: {luminance.detail}."
        )
        ways = ["Save this", "Change the size", "Change the distance", "Level it again", "Measure the luminance again"]
        chosen = until_done(partial(stage.option, summary, ways))
        if chosen == 0:
            break
        with suppress(GoBack):
            results[chosen] = steps[chosen]()
    return Profile(
        name=name,
        made=date.today(),
        computer=computer,
        screen=stage.screen.facts,
        width_cm=width_cm,
        height_cm=height_cm,
        distance_cm=distance_cm,
        refresh=refresh,
        luminance=luminance,
    )


def _try_keys(stage: Stage, keymap: KeyMap) -> None:
    for key in keymap.to_try:
        seen = ""
        while seen != key:
            wrong = f"\n\nThat key is called '{seen}'. Try again, or set it in study.toml." if seen else ""
            scene = pages.page(f"Checking the response keys. Press {stage.words.key(key)}{wrong}")
            scene = Scene("key", scene.elements, {"key": key})
            events = stage.watch(lambda _, scene=scene: scene, digits=key.startswith("num_"))
            seen = next(event.key for event in events if event.down)


def _size_cm(stage: Stage) -> tuple[float, float]:
    """Ask for the picture's width and height. Both are needed: pixels that are not square would change the tilt."""
    width_px, height_px = stage.screen.facts.framebuffer_px
    ways = ["With a tape measure (more exact)", "With a bank card"]
    sides = "width", "height"

    def measure(done: list[float]) -> float:
        return ask_number(stage, f"What is the {sides[len(done)]} of the picture, without the frame, in cm?", 8, 500)

    while True:
        by_card = stage.option("How will you find the size of the screen?", ways) == 1
        try:
            width_cm, height_cm = _size_by_card(stage) if by_card else in_turn(2, measure)
        except GoBack:
            continue
        if abs(width_cm / width_px / (height_cm / height_px) - 1) <= _ASPECT_TOLERANCE:
            if _confirmed(stage, _size_warning(stage.screen.facts, width_cm, height_cm)):
                return width_cm, height_cm
            continue
        stage.read(
            f"{width_cm:g} x {height_cm:g} cm does not match {width_px} x {height_px} pixels: they would not be "
            "square, which changes the tilt. Measure again. If the figures are right, the picture is stretched: stop "
            "with Esc, and set the monitor's own resolution."
        )


def _size_warning(facts: ScreenFacts, width_cm: float, height_cm: float) -> str:
    """A warning if the size is unlikely, or "". It can be overruled, since systems misreport projectors' sizes."""
    size = f"{width_cm:g} x {height_cm:g} cm"
    if width_cm > _WIDEST_LIKELY_CM:
        return f"{size} is {width_cm / 100:.1f} metres wide. Did you type millimetres?"
    reported = re.search(r"(\d+) x (\d+) mm$", facts.monitor)
    if reported and int(reported[1]) and abs(10 * width_cm / int(reported[1]) - 1) > _REPORTED_WIDTH_TOLERANCE:
        return f"You found {size}, but the system reports {int(reported[1]) / 10:g} x {int(reported[2]) / 10:g} cm."
    return ""


def _distance_cm(stage: Stage) -> float:
    question = "How far will the eyes be from the screen, in cm? The paper used 57. A chin rest keeps it so."
    while True:
        distance_cm = ask_number(stage, question, 20, 400)
        likely = _LIKELY_DISTANCE_CM[0] <= distance_cm <= _LIKELY_DISTANCE_CM[1]
        if _confirmed(stage, "" if likely else f"{distance_cm:g} cm is unusual. Is it in cm, and not mm or inches?"):
            return distance_cm


def _confirmed(stage: Stage, doubt: str) -> bool:
    return not doubt or stage.option(doubt, ["Measure again", "It is right"]) == 1


def _size_by_card(stage: Stage) -> tuple[float, float]:
    keys = stage.keymap
    width_px, height_px = stage.screen.facts.framebuffer_px
    unit_px = Canvas((width_px, height_px), Theme()).unit_px
    width = Dial(round(0.3 * unit_px), (20, width_px), keys.right, keys.left)
    height = Dial(round(0.2 * unit_px), (20, height_px), keys.up, keys.down)
    footer = "← → width     ↑ ↓ height     Enter: confirm"
    card = stage.ask(
        [width, height], lambda at: scenes.card(unit_px, footer, int(width.text(at)), int(height.text(at)))
    )
    card_width, card_height = card.whole
    return round(width_px * scenes.CARD_CM[0] / card_width, 2), round(height_px * scenes.CARD_CM[1] / card_height, 2)
