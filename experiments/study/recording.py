"""A run's two files. A finished trial is on disk before the next begins, and finished rows never change."""

import csv
import io
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from ...analysis.formats import disk
from ...analysis.formats.tables import as_text
from ...analysis.loading.tasks import TASKS
from ...analysis.loading.verification import read_run
from ...analysis.store.checksums import Checksums, sha256
from ...analysis.store.folder import StudyFolder
from ...analysis.store.records import Row, RunRecord, Value


class Recording:
    """A run's trials and record, changed in memory. `save` writes them to disk, and can be repeated if it fails."""

    def __init__(
        self, folder: StudyFolder, record: RunRecord, moved_from: tuple[Path, RunRecord] | None = None
    ) -> None:
        """Load any saved trials. `moved_from` has the CSV and the record of the same run under another ID."""
        self.record = record
        self.path = folder.trials_file(record)
        self._record_path = folder.record_file(record)
        self._set_aside = folder.set_aside
        self._declared = TASKS[record.task].written_columns(record.settings)
        self._columns = self._declared
        saved: list[Any] = []
        if found := read_run(*(moved_from or (self.path, record))):
            _, table, trials = found
            # A run keeps the columns that it began with.
            self._columns = [name for name in self._columns if name in table]
            trials["participant"] = record.participant
            saved = trials[self._declared].astype(object).where(trials.notna(), None).to_dict("records")
        self._content = bytearray(_line(self._columns))
        self._checksums = Checksums()
        self._last_stamp: tuple[int, int] | None = None  # the file's size and time when we last wrote it
        self.trials: dict[tuple[str, int], Row] = {}  # by session and number
        for row in saved:
            self.add(row)

    def add(self, row: Row) -> None:
        """Add a trial's row. A value without a declared column is a bug in the task, and raises a KeyError."""
        if undeclared := sorted(row.keys() - self._declared):
            raise KeyError(f"The {self.record.task} task has no column for {', '.join(undeclared)}.")
        cells = [_cell(row.get(name)) for name in self._columns]
        self._content += _line(cells)
        self._checksums.add(dict(zip(self._columns, cells, strict=True)))
        self.trials[_trial_key(row)] = {name: value for name, value in row.items() if value is not None}

    def close_open_trial(self) -> None:
        """Add an interrupted trial's row as it was last saved, so that the trial is not shown again."""
        row = self.record.open_trial
        if row and _trial_key(row) not in self.trials:
            self.add(row)

    def end(self) -> None:
        """End the run for good. With every trial done, it is complete even if its last pages were not read."""
        self.close_open_trial()
        self.record.status = "complete" if len(self.trials) >= self.record.planned_trials else "ended"

    def save(self) -> None:
        if not self._record_path.exists():  # first, so that no CSV ever stands without it
            self._save_record()
        self._save_trials()
        self._checksums.file = sha256(self._content)
        self.record.trials_saved = len(self.trials)
        self.record.checksums = self._checksums.model_copy(deep=True)
        self._save_record()

    def _save_record(self) -> None:
        self.record.seal = self.record.current_seal
        disk.save_json(self._record_path, self.record)

    def _save_trials(self) -> None:
        found = self._stamp()
        if found and found == self._last_stamp:
            saved = found[0]
        else:  # the first save, a failed one before, or another program's doing
            on_disk = disk.with_retries(self.path.read_bytes) if found else b""
            if not self._content.startswith(on_disk):
                self._set_aside_foreign(on_disk)
            disk.replace_file(self.path, bytes(self._content))  # which also makes it ours, if another login wrote it
            saved = len(self._content)
        self._last_stamp = None
        if saved < len(self._content):
            disk.write_synced(self.path, bytes(self._content[saved:]), "ab")
        self._last_stamp = self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _set_aside_foreign(self, on_disk: bytes) -> None:
        """Copy unexpected content to set-aside: a torn last row, or a whole file that another program changed."""
        if foreign := on_disk.removeprefix(self._content):
            paths: Iterable[Path] = (self._set_aside / f"{self.record.stem}.{number}.txt" for number in count(1))
            disk.replace_file(next(path for path in paths if not path.exists()), foreign)


def _trial_key(row: Row) -> tuple[str, int]:
    return str(row["session"]), int(row["trial"] or 0)


def _cell(value: Value) -> str:
    if value is None:
        return ""
    return as_text(value) if isinstance(value, str) else f"{value:.10g}"


def _line(cells: Iterable[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(cells)
    return text.getvalue().encode()
