"""What a participant goes through, written to be read beside the papers' procedures. Each script is listed here."""

from ...stimuli.tasks import Task
from ..sitting.run import Script
from . import belief, judgement

SCRIPTS: dict[Task, Script] = {"belief": belief.SCRIPT, "judgement": judgement.SCRIPT}
