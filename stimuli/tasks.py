"""The tasks' names, apart from their settings so that `--help` need not load those."""

from typing import Literal, get_args

Task = Literal["belief", "judgement"]
TASK_NAMES: tuple[Task, ...] = get_args(Task)
