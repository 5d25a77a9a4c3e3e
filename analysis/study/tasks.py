"""Every task's record for the analysis. This is the only place that lists them."""

from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.tasks import Task
from ..belief.task import BELIEF
from ..judgement.task import JUDGEMENT
from ..task import TaskRecord

TASKS: dict[Task, TaskRecord] = {task.name: task for task in (BELIEF, JUDGEMENT)}


def task_named(name: object) -> TaskRecord:
    for task in TASKS.values():
        if task.name == name:
            return task
    raise UserError(f"There is no task '{name}'. {did_you_mean(str(name), TASKS)}")
