"""What comes before and after the belief task's procedure."""

from ....analysis.simulation import SimulatedPeople, SimulationSetup
from ....analysis.store.records import FunnelAnswer
from ....stimuli.belief import scenes
from ....stimuli.study import Study
from ...sitting.autopilot import Answerer
from ...sitting.run import Run
from ...sitting.script import DebriefingTexts, Script
from . import procedure

# From open to pointed, so that a later question cannot prompt the answer to an earlier one.
_FUNNEL = ("purpose", "odd", "believable", "invented")
_SUSPICION_QUESTIONS = ("purpose", "invented")  # their last option shows that the person saw through the task


class BeliefScript(Script):
    label = "Life events"
    codes = scenes.CODES

    def present(self, run: Run) -> None:
        procedure.present(run)

    def before_debriefing(self, run: Run, study: Study) -> None:
        """Ask the paper's funnel questions, which find out what the person suspected."""
        asked = {answer.question for answer in run.record.funnel}
        left = [name for name in _FUNNEL if name not in asked]
        if not study.belief.funnel or not left:
            return
        run.stage.read(run.words("funnel.intro"))
        for name in left:
            question, *options = run.words.each(f"funnel.{name}")
            chosen = run.stage.option(question, options)
            suspicious = name in _SUSPICION_QUESTIONS and chosen == len(options) - 1
            run.record.funnel.append(FunnelAnswer(question=name, answer=options[chosen], suspicious=suspicious))
            run.save()

    def debriefing(self, study: Study) -> DebriefingTexts:
        if study.belief.base_rates == "fixed":
            return DebriefingTexts("belief.debriefing_fixed", "belief.check_debriefing_fixed")
        return DebriefingTexts("belief.debriefing", "belief.check_debriefing")

    def answerer(self, setup: SimulationSetup, person: SimulatedPeople) -> Answerer:
        from .autopilot import SimulatedBeliever  # it needs scipy

        return SimulatedBeliever(setup, person).keys_for
