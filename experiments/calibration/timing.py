"""The timing pilot: flashes through the judgement task's own code, with nobody in the chair."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from ...analysis.display.checks import TimingPilot
from ...analysis.formats.profile import Physical
from ...analysis.loading.materials import wording
from ...analysis.store.log import now
from ...analysis.store.records import Row
from ...stimuli.basics import generator
from ...stimuli.errors import UserError
from ...stimuli.judgement.scenes import stakes
from ...stimuli.judgement.schedule import session_schedule
from ...stimuli.keys import PAUSE, KeyEvent
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Scene
from ...stimuli.study import Study
from ..devices import profiles
from ..devices.interface import Screen
from ..devices.lab import Lab
from ..devices.sound_card import SoundInput
from ..sitting import display_check
from ..sitting.stage import BLANK, CONFIRM_AFTER_S, Stage, Stop
from ..tasks.judgement.procedure import stakes_then_flash
from ..tasks.judgement.script import JudgementScript

_SENSOR_WAIT_S = 5
_LAST_SAMPLES_S = 0.5


@dataclass
class _SimulatedKeys:
    """Presses Enter at a random moment. The press is found only by the next poll, as a real one is."""

    screen: Screen
    key: str
    due: float | None = None

    def __post_init__(self) -> None:
        self._rng = generator("timing")

    def poll(self, scene: Scene) -> list[KeyEvent]:
        time = self.screen.now()
        if scene.kind != "stakes":
            return [KeyEvent(PAUSE, time)] if scene.kind == "menu" else []
        self.due = self.due or time + CONFIRM_AFTER_S + self._rng.uniform(0.01, 0.09)
        if time < self.due:
            return []
        pressed = self.due
        self.due = None
        return [KeyEvent(self.key, pressed)]


def pilot_timing(
    lab: Lab,
    study: Study,
    flashes: int,
    *,
    pilot: bool,
    by_hand: bool = False,
    sensor_patch: bool = False,
    sound: SoundInput | None = None,
    display: str | None = None,
    screen_number: int | None = None,
) -> TimingPilot:
    """Show `flashes` flashes of the study's Gabor, and return their times. With `pilot`, no profile is needed.

    `sound` is the input on which the sensor is being recorded.
    """
    profile = profiles.find(lab.computer, display, screen_number)
    if profile is None and not pilot:
        raise UserError(f"{display_check.NO_PROFILE} To time the flash without one, add --pilot.", "calibrate")
    lit = sensor_patch or sound is not None or study.judgement.sensor_patch
    design = study.judgement.model_copy(update={"sensor_patch": lit})
    needs = JudgementScript().display_needs(study.model_copy(update={"judgement": design}))
    words = wording({}, study.model_copy(update={"language": "en"}))
    even = design.model_copy(update={"session3_trials": flashes + flashes % 2})
    trials = session_schedule(even, "3", study.seed, 0)[:flashes]
    rows: list[Row] = []
    intervals: list[float] = []
    number = profile.screen.number if profile else screen_number or 1
    with closing(lab.open_screen(number, unattended=not by_hand)) as screen:
        keys = lab.open_keys(screen) if by_hand else _SimulatedKeys(screen, study.keys.confirm)
        stage = Stage(screen, keys, words, study.keys)
        checked = display_check.set_up(stage, needs, profile, lab.computer, strict=not pilot)
        frames = checked.frames(design.flash_ms)
        try:
            if sound:
                sound.start_afresh()
            elif lit:
                start = f"Start the sensor's recording now.\n\nThe flashes begin in {_SENSOR_WAIT_S} seconds."
                stage.hold(pages.page(start, kind="wait"), _SENSOR_WAIT_S)
            for trial in trials:
                key_hint = words("judgement.start_hint") if by_hand else "Esc stops."
                footer = f"Flash {trial.number} of {flashes}. {key_hint}"
                scene = stakes(words, design, study.payment, trial, footer=footer)
                tilt_deg = design.tilt_deg(trial.ambiguity, "right")
                flash = stakes_then_flash(stage, design, checked, scene, tilt_deg, trial.contrast, frames)
                rows.append({"flash": trial.number, "onset_s": round(flash.onset, 4), **flash.columns})
                intervals += (1000 * np.diff(flash.flips)).round(3).tolist()
            if sound:
                stage.hold(BLANK, _LAST_SAMPLES_S)
            elif lit:
                stage.hold(pages.page("Stop the sensor's recording now.", kind="wait"), _SENSOR_WAIT_S)
        except Stop:
            raise UserError("The timing pilot was stopped, so there is no report. Let it run to its end.") from None
    return TimingPilot(
        made=now(),
        display=checked.name,
        screen=screen.facts,
        software=lab.software(),
        refresh=checked.refresh,
        flash_ms=design.flash_ms,
        sensor_patch=design.sensor_patch,
        by_hand=by_hand,
        flashes=rows,
        intervals_ms=intervals,
    )


def note_verdict(pilot: TimingPilot, passed: bool, physical: Physical | None) -> str:
    """Save the verdict with the pilot's display profile, where real runs look. Returns any sensor fault, or ""."""
    computer, _, name = pilot.display.rpartition("/")
    alike = [one for one in profiles.all_profiles(computer) if one.name == name and one.made <= pilot.made.date()]
    if not alike:
        return ""
    profiles.note_pilot(alike[-1], passed, physical)
    return display_check.sensor_fault(alike[-1])
