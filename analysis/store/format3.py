"""What the records of format 3 (release 0.3.0) need, to become today's."""

from pathlib import Path

from ...stimuli.belief.design import BeliefDesign
from .checksums import sha256
from .format1 import Stored


def as_format_4(run: Stored) -> Stored:
    """Convert a run's record: each belief trial gets one list of waits, and its event's condition."""
    if run["task"] == "belief":
        design = BeliefDesign.model_validate(run["settings"]["belief"])
        conditions = {event["text"]: event.get("condition", "") for event in run["materials"]["events"]}
        for trial in run.get("schedule", ()):
            waits_s = {"ebr": trial.pop("first_wait_s"), "e1": trial.pop("second_wait_s")}
            trial["waits_s"] = [waits_s.get(step, 0.0) for step in design.sessions[trial["session"]][:-1]]
            trial["condition"] = conditions[trial["event"]]
    return run


def list_of_outputs(manifest: Stored) -> Stored:
    """Convert a manifest: each output's IDs, which stood under each study's `mark`, become "mark:ID" keys."""
    for output in manifest["outputs"]:
        output["keys"] = [f"{mark}:{name}" for mark, people in output.pop("people").items() for name in people]
    return manifest


def mark(root: Path, seed: int) -> str:
    """The hash by which format 3 identified a study. It matches only if the study has not been moved since."""
    return sha256(f"{root} {seed}".encode())[:16]
