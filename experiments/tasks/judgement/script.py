"""What comes before and after the judgement task's procedure: its display, and its payment."""

from functools import partial

from ....analysis.simulation import SimulatedPeople, SimulationSetup
from ....stimuli.judgement import gabor, payment, scenes
from ....stimuli.study import Study
from ...sitting.autopilot import Answerer
from ...sitting.display_check import DisplayNeeds
from ...sitting.run import Run
from ...sitting.script import DebriefingTexts, Script
from ...study.recording import Recording
from . import procedure


class JudgementScript(Script):
    label = "Stripes"
    codes = scenes.CODES

    def display_needs(self, study: Study) -> DisplayNeeds:
        return DisplayNeeds(study.judgement.sensor_patch, partial(gabor.display_problem, study.judgement))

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
