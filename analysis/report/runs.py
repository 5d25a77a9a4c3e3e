"""Facts about the runs behind a result, which every page gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..loading.dataset import Dataset
from ..store.records import LOST_FOCUS, LOST_RECORDER, RunRecord


@dataclass(frozen=True)
class Mishaps:
    """What did not go smoothly in these runs. `resumed` lists runs, and the other properties list people."""

    runs: Sequence[RunRecord]

    @property
    def resumed(self) -> list[RunRecord]:
        return [run for run in self.runs if run.interruptions]

    @property
    def lost_focus(self) -> list[str]:
        return self._whose_log_has(LOST_FOCUS)

    @property
    def lost_recorder(self) -> list[str]:
        return self._whose_log_has(LOST_RECORDER)

    @property
    def repeated_a_check(self) -> list[str]:
        return _people([run for run in self.runs if not all(attempt.passed for attempt in run.attempts)])

    @property
    def group_chosen(self) -> list[str]:
        return _people([run for run in self.runs if run.group_overridden])

    def _whose_log_has(self, entry: str) -> list[str]:
        logged = [(run, note) for run in self.runs for sitting in run.sittings for note in sitting.log]
        return _people([run for run, note in logged if note.what.startswith(entry)])


def _people(runs: Sequence[RunRecord]) -> list[str]:
    return list(dict.fromkeys(run.participant for run in runs))


def origins(dataset: Dataset) -> pd.DataFrame:
    """Each combination of `participant`, `pilot` and `simulated` that the trials have."""
    return pd.concat(
        trials[["participant", "pilot", "simulated"]] for trials in dataset.trials.values()
    ).drop_duplicates()


def software(runs: Sequence[RunRecord], name: str) -> list[str]:
    """The versions of a package that these runs were made with."""
    return sorted({sitting.software.get(name, "?") for run in runs for sitting in run.sittings})
