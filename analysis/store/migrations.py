"""How a file of an earlier release becomes today's. This happens on reading, so a finished run is never rewritten.

A new field that has a default needs no line here. This is the one file in store/ that names tasks: it describes
what a release stored, and that will not change.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...stimuli.errors import UserError
from ..formats.files import Model, read_bytes

Stored = dict[str, Any]

# Steps of the procedure that format 1 lacked. A study that began without them goes on without them.
ABSENT_IN_FORMAT_1 = {("comprehension",): False, ("belief", "typing"): False}


def read_json(path: Path, model: type[Model]) -> Model:
    """One of our own files, from this release or an earlier one."""
    try:
        stored = json.loads(read_bytes(path))
        if stored["format"] > model.model_fields["format"].default:
            raise UserError(f"{path} was written by a newer valencelab. Upgrade this computer's copy.")
        return model.model_validate_json(json.dumps(upgraded(model.__name__, stored)))
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".removeprefix(": ")
    except (ValueError, KeyError, TypeError, AttributeError):
        cause = "it is empty, cut short or not one of our files"
    raise UserError(f"{path} is damaged ({cause}). Restore it from a backup.")


def upgraded(kind: str, stored: Stored) -> Stored:
    """`kind` is the name of the record's class."""
    while step := _STEPS.get((kind, stored["format"])):
        stored = step(stored) | {"format": stored["format"] + 1}
    return stored


def _run_from_1(run: Stored) -> Stored:
    """It has no stored schedule and no checksums. The schedule is made again from its seed when it is needed."""
    for (*sections, name), value in ABSENT_IN_FORMAT_1.items():
        settings = run["settings"]
        for section in sections:
            settings = settings[section]
        settings[name] = value
    materials, texts = run["materials"], run["materials"]["texts"]
    if items := materials.pop("mood_items"):
        materials["questionnaires"] = {
            "mood": {
                "instructions": _first(texts["mood.items_intro"]),
                "question": _first(texts["mood.ask_item"]),
                "options": rated_from_1(texts["mood.ratings"]),
                "items": items,
                "skippable": False,
            }
        }
    answers = [answer | {"questionnaire": "mood", "stretch": None} for answer in run.pop("mood")]
    return run | {"answers": answers, "began_in": 1}


def _first(entry: str | list[str]) -> str:
    return entry if isinstance(entry, str) else entry[0]


def rated_from_1(labels: list[str]) -> dict[str, float]:
    """Labels could be doubled or empty, and trailing spaces tell those apart."""
    return {label + " " * labels[:index].count(label): index + 1 for index, label in enumerate(labels)}


_STEPS: dict[tuple[str, int], Callable[[Stored], Stored]] = {("RunRecord", 1): _run_from_1, ("Person", 1): dict}
