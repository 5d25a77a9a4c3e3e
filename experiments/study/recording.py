"""A run's two files. A finished trial is on disk before the next begins, and finished rows never change."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from pathlib import Path

from ...analysis.formats import trials
from ...analysis.formats.columns import TRIALS, names
from ...analysis.formats.folder import StudyFolder, finished_rows
from ...analysis.formats.records import Row, RunRecord, Value
from ...analysis.formats.tables import as_text, read_table
from ...stimuli.errors import UserError
from ...stimuli.payment import Payment, pay
from .disk import replace_file, save_json, write_synced


def now() -> datetime:
    return datetime.now().astimezone()


class Recording:
    """Changes are made in memory. `save` brings the disk up to date, and can be called again if it fails."""

    def __init__(self, folder: StudyFolder, record: RunRecord) -> None:
        self.record, self.path, self._record_path = record, folder.trials_file(record), folder.record_file(record)
        self._set_aside, self._columns = folder.set_aside, names(TRIALS[record.task])
        self._content = bytearray(_line(self._columns))
        self._left: tuple[int, int] | None = None  # the file's size and time when we last wrote it
        self.trials: dict[tuple[str, int], Row] = {}  # by session and number: what later trials depend on
        if self.path.exists():
            self._read()
        if len(self.trials) < record.trials_saved:
            raise UserError(
                f"{self.path} holds {len(self.trials)} trials, but the run saved {record.trials_saved}. Put the file "
                "back, or wait until the folder has finished syncing."
            )

    def add(self, row: Row) -> None:
        self._content += _line(row.get(name) for name in self._columns)
        self._remember(row)

    def close_open_trial(self) -> None:
        """A trial that stopped after its base rate appeared counts as missing: an event never gets two rates."""
        row = self.record.open_trial
        if row and _place(row) not in self.trials:
            self.add(row)

    def end(self) -> None:
        """For good. With every trial done, the run is complete even if its last pages were not read."""
        self.close_open_trial()
        self.record.status = "complete" if len(self.trials) >= self.record.planned_trials else "ended"
        if self.record.task == "judgement":
            self.settle_payment()

    def settle_payment(self) -> Payment:
        study = self.record.settings
        outcomes = {place: int(trial.get("outcome") or 0) for place, trial in self.trials.items()}
        self.record.payment = pay(study.payment, study.judgement, self.record.seed, outcomes)
        return self.record.payment

    def save(self) -> None:
        if not self._record_path.exists():  # first, so that no CSV ever stands without it
            save_json(self._record_path, self.record)
        self._save_trials()
        self.record.trials_saved = len(self.trials)
        save_json(self._record_path, self.record)

    def _remember(self, row: Row) -> None:
        kept = {name: row[name] for name in ("event", "ebr", "e1", "br", "e2", "outcome") if row.get(name) is not None}
        self.trials[_place(row)] = kept

    def _read(self) -> None:
        content = self.path.read_bytes()
        ours = content.startswith(self._content) or self._content.startswith(content)
        if ours and len(finished_rows(content)) <= len(self._content):
            return
        table = read_table(self.path, trials.KNOWN, content=finished_rows(content) if ours else content)
        table.require(self._columns, "Put back the file that the run wrote.")
        frame = trials.combine([trials.clean(table, self.record.task, own=True)]).sort_values("row")
        for row in frame.astype(object).where(frame.notna(), None).to_dict("records"):
            row = {str(name): value for name, value in row.items()}
            # A spreadsheet may have saved it meanwhile, and turned 007 into 7. That copy will be set aside.
            self._remember(row) if ours else self.add(row | {"participant": self.record.participant})
        if ours:
            self._content = bytearray(finished_rows(content))

    def _save_trials(self) -> None:
        found = self._stamp()
        if found and found == self._left:
            saved = found[0]
        else:  # the first save, a failed one before, or another program's doing
            on_disk = self.path.read_bytes() if found else b""
            saved = len(on_disk)
            if not found or not self._content.startswith(on_disk):
                self._keep_apart(on_disk)
                replace_file(self.path, bytes(self._content))
                saved = len(self._content)
        self._left = None
        if saved < len(self._content):
            write_synced(self.path, bytes(self._content[saved:]), "ab")
        self._left = self._stamp()

    def _stamp(self) -> tuple[int, int] | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _keep_apart(self, on_disk: bytes) -> None:
        """A torn last row, or a whole file that something else has changed."""
        if foreign := on_disk.removeprefix(self._content):
            paths: Iterable[Path] = (self._set_aside / f"{self.record.stem}.{number}.txt" for number in count(1))
            replace_file(next(path for path in paths if not path.exists()), foreign)


def _place(row: Row) -> tuple[str, int]:
    return str(row["session"]), int(row["trial"] or 0)


def _line(values: Iterable[Value]) -> bytes:
    def cell(value: Value) -> str:
        return "" if value is None else as_text(value) if isinstance(value, str) else f"{value:.10g}"

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(cell, values))
    return text.getvalue().encode()
