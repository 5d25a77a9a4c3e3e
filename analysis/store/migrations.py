"""Reading our JSON files, from this release or an earlier one.

A file becomes today's as it is read, so a finished run is never rewritten. A new field that has a default needs no
step of its own.
"""

import contextlib
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from ...stimuli.errors import UserError
from ..formats.files import Model, read_bytes
from . import format1, format3
from .format1 import Stored
from .records import RunRecord

# By the name of the record's class, and the format that the step starts from.
_STEPS: dict[tuple[str, int], Callable[[Stored], Stored]] = {
    ("RunRecord", 1): format1.as_format_2,
    ("RunRecord", 2): lambda run: {"began_in": 2} | run,
    ("RunRecord", 3): format3.as_format_4,
    ("Person", 1): dict,
    ("Person", 2): dict,
    ("Person", 3): lambda person: {name: value for name, value in person.items() if name != "unusable"},
    ("History", 2): dict,
    ("History", 3): dict,
    ("_Manifest", 3): format3.list_of_outputs,
}


def read_json(path: Path, model: type[Model]) -> Model:
    """Read one of our JSON files and migrate it to the current format, or raise an error that names it."""
    content = read_bytes(path)
    with contextlib.suppress(ValidationError):  # as a rule it is in today's format, and is read in one step
        return model.model_validate_json(content)
    try:
        stored = json.loads(content)
        if stored["format"] > model.model_fields["format"].default:
            raise UserError(f"{path} was written by a newer valencelab. Upgrade this computer's copy.")
        while step := _STEPS.get((model.__name__, stored["format"])):
            stored = step(stored) | {"format": stored["format"] + 1}
        return model.model_validate_json(json.dumps(stored))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    except (ValueError, KeyError, TypeError, AttributeError):
        cause = "it is empty, cut short or not one of our files"
    raise UserError(f"{path} is damaged ({cause}). Restore it from a backup.")


def read_record(path: Path) -> RunRecord:
    """A run's record, with its schedule."""
    run = read_json(path, RunRecord)
    if not run.schedule:
        run.schedule = [asdict(trial) for trial in format1.schedule(run)]
    return run
