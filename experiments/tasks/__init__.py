"""What a participant goes through. Each task's procedure.py is written to be read beside its paper's Procedure."""

from ...stimuli.tasks import Task
from ..sitting.script import Script
from .belief.script import BeliefScript
from .judgement.script import JudgementScript

SCRIPTS: dict[Task, Script] = {"belief": BeliefScript(), "judgement": JudgementScript()}
