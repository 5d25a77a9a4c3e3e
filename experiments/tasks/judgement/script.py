"""What comes before and after the judgement task's procedure: its display, and its payment."""

from dataclasses import dataclass

from ....analysis.simulation import SimulatedPeople, SimulationSetup
from ....stimuli.display import Display
from ....stimuli.judgement import gabor, payment, scenes
from ....stimuli.judgement.design import JudgementDesign
from ....stimuli.study import Study
from ...sitting.autopilot import Answerer
from ...sitting.run import Run
from ...sitting.script import DebriefingTexts, Script
from ...study.recording import Recording
from . import procedure

_FEWEST_PIXELS_A_CYCLE = 8


@dataclass(frozen=True)
class GaborNeeds:
    """What the Gabor asks of a display."""

    design: JudgementDesign

    @property
    def sensor_patch(self) -> bool:
        return self.design.sensor_patch

    def display_problem(self, display: Display) -> str:
        """What keeps the Gabor from this display, with the remedy. Empty if nothing does."""
        needed_px = gabor.diameter_px(self.design, display)
        room_px = min(display.size_px)
        if needed_px > room_px:
            furthest_cm = int(display.distance_cm * (room_px - 2) / needed_px)
            return (
                f"The Gabor does not fit: from {display.distance_cm:g} cm it needs {needed_px} pixels, and the screen "
                f"has {room_px}. Use a larger screen, or calibrate for at most {furthest_cm} cm."
            )
        if display.px_per_deg / self.design.cycles_per_deg < _FEWEST_PIXELS_A_CYCLE:
            return (
                "The Gabor's stripes are too fine for this screen. Lower cycles_per_deg, or calibrate for a larger "
                "distance."
            )
        return ""


class JudgementScript(Script):
    label = "Stripes"
    codes = scenes.CODES

    def display_needs(self, study: Study) -> GaborNeeds:
        return GaborNeeds(study.judgement)

    def present(self, run: Run) -> None:
        procedure.present(run)

    def settle(self, recording: Recording) -> None:
        record = recording.record
        outcomes = {place: int(trial.get("outcome") or 0) for place, trial in recording.trials.items()}
        if not outcomes and record.status != "started":
            return  # they never began it
        record.payment = payment.pay(record.settings.payment, record.settings.judgement, record.seed, outcomes)

    def show_payment(self, run: Run) -> None:
        paid = run.record.payment
        if paid and paid.trials:
            run.stage.press(scenes.paid(run.words, run.study.payment, paid))

    def debriefing(self, study: Study) -> DebriefingTexts:
        return DebriefingTexts("judgement.debriefing", "judgement.check_debriefing")

    def answerer(self, setup: SimulationSetup, person: SimulatedPeople) -> Answerer:
        from .autopilot import SimulatedObserver  # it needs scipy

        return SimulatedObserver(setup, person).keys_for
