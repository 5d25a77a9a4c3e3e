"""The timing pilot: flashes through the judgement task's own code, with nobody in the chair."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...analysis.formats.materials import read_texts, wording
from ...analysis.formats.records import Row
from ...analysis.formats.study import Study
from ...analysis.timing.checks import TimingPilot
from ...stimuli.basics import generator
from ...stimuli.errors import UserError
from ...stimuli.judgement_design import schedule
from ...stimuli.keys import PAUSE, KeyEvent
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Scene, Theme
from ...stimuli.scenes.judgement import stakes
from ..devices.interface import Screen
from ..devices.lab import Lab
from ..stage import Stage, Stop
from ..study.recording import now
from ..tasks.judgement import stakes_then_flash
from . import checking, profiles

_SENSOR_WAIT_S = 5


@dataclass
class _Finger:
    """Presses Enter at a random moment. The press is found only by the next poll, as a real one is."""

    screen: Screen
    key: str
    due: float | None = None

    def __post_init__(self) -> None:
        self._rng = generator("timing")

    def poll(self, scene: Scene) -> list[KeyEvent]:
        time = self.screen.now()
        if scene.kind != "stakes":
            return [KeyEvent(PAUSE, time)] * (scene.kind == "menu")
        self.due = self.due or time + self._rng.uniform(0.06, 0.14)
        if time < self.due:
            return []
        pressed, self.due = self.due, None
        return [KeyEvent(self.key, pressed)]


def pilot_timing(
    lab: Lab,
    study: Study,
    flashes: int,
    pilot: bool,
    by_hand: bool = False,
    display: str | None = None,
    screen_number: int | None = None,
) -> TimingPilot:
    profile = profiles.find(lab.computer, display, screen_number)
    if profile is None and not pilot:
        raise UserError(checking.NO_PROFILE)
    design = study.judgement
    words = wording(read_texts(Path(), Study(seed=0)), study, "right")
    trials = schedule(design.model_copy(update={"session3_trials": flashes + flashes % 2}), "3", study.seed, 0)[
        :flashes
    ]
    rows: list[Row] = []
    intervals: list[float] = []
    with closing(
        lab.open_screen(profile.screen.number if profile else screen_number or 1, unattended=not by_hand)
    ) as screen:
        stage = Stage(screen, lab.open_keys() if by_hand else _Finger(screen, study.keys.confirm), words, study.keys)
        checked = checking.set_up(stage, design, profile, pilot, Theme())
        try:
            if design.sensor_patch:
                stage.hold(pages.page("Start the sensor's recording now.", kind="wait"), _SENSOR_WAIT_S)
            for trial in trials:
                scene = stakes(words, design, study.payment, trial)
                progress = (
                    f"Flash {trial.number} of {flashes}. {words('judgement.start_hint') if by_hand else 'Esc stops.'}"
                )
                scene = replace(scene, elements=(*scene.elements[:-1], pages.hint(progress)))
                flash = stakes_then_flash(
                    checked.flasher, scene, design.tilt_deg(trial.ambiguity, "right"), trial.contrast
                )
                rows.append({"flash": trial.number, **flash.columns})
                intervals += (1000 * np.diff(flash.flips)).round(3).tolist()
            if design.sensor_patch:
                stage.hold(pages.page("Stop the sensor's recording now.", kind="wait"), _SENSOR_WAIT_S)
        except Stop:
            raise UserError("The timing pilot was stopped, so there is no report. Let it run to its end.") from None
    return TimingPilot(
        made=now(),
        display=checked.name(lab.computer),
        screen=screen.facts,
        software=lab.software(),
        refresh=checked.flasher.refresh,
        flash_ms=design.flash_ms,
        sensor_patch=design.sensor_patch,
        by_hand=by_hand,
        flashes=rows,
        intervals_ms=intervals,
    )
