"""A timing pilot's measurements, and the checks that it passes or fails."""

import math
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ..cautions import Caution
from ..formats.profile import Physical, Refresh, ScreenFacts
from ..store.records import Record, Row
from .sensor import Sensed

MOST_DROPPED = 0.005
MOST_MISTIMED = 0.01
MOST_LATE = 0.05
MOST_SENSOR_SD_MS = 3.0
LEAST_SENSOR_ROOM_MS = 5.0  # an LCD can rise and fall at speeds that differ by this much
LEAST_READ = 0.9
_COMMON_RATES_HZ = (60, 75, 85, 100, 120, 144, 165, 240)
_EXACT_MS = 1.0


class TimingPilot(Record):
    """What is saved as timing.json, so that a sensor's trace can be added later."""

    format: Literal[1] = 1
    made: datetime
    display: str
    screen: ScreenFacts
    software: dict[str, str]
    refresh: Refresh
    flash_ms: float
    sensor_patch: bool
    by_hand: bool
    flashes: list[Row]
    intervals_ms: list[float]  # between the flips within flashes

    @property
    def table(self) -> pd.DataFrame:
        numbers = ["delay_ms", "refresh_hz", "frames_planned", "frames", "dropped_frames", "duration_ms"]
        table = pd.DataFrame(self.flashes, columns=["flash", "timed_by", *numbers, "timing_flag"])
        return table.astype(dict.fromkeys(numbers, float))

    @property
    def on_macos(self) -> bool:
        return self.software.get("system", "").startswith("macOS")

    @property
    def period_ms(self) -> float:
        return 1000 / self.refresh.hz

    @property
    def frames(self) -> int:
        """The number of frames planned for each flash, or 0 without vertical sync."""
        return int(self.flashes[0].get("frames_planned") or 0)

    @property
    def planned_ms(self) -> float:
        return self.frames * self.period_ms or self.flash_ms

    @property
    def exact_rates_hz(self) -> list[int]:
        """The common refresh rates at which a flash would last as long as it is set to, if it does not at this one."""
        exact = [hz for hz in _COMMON_RATES_HZ if abs(math.remainder(self.flash_ms, 1000 / hz)) < _EXACT_MS]
        return exact if abs(self.planned_ms - self.flash_ms) >= _EXACT_MS else []


@dataclass(frozen=True)
class Check:
    """One check. templates/checks.txt has its name, its limit and its remedy."""

    kind: str
    passed: bool
    measured: Caution
    limits: tuple[float, ...] = ()


@dataclass(frozen=True)
class TimingResult:
    """A pilot, with what any light sensor saw of it."""

    pilot: TimingPilot
    sensed: Sensed | None = None

    @cached_property
    def matched_ms(self) -> Array | None:
        """Each flash's physical duration, or NaN. None if no sensor's flashes can be matched to the pilot's."""
        if self.sensed is None or self.sensed.pulse_hz:
            return None
        return self.sensed.of_flashes(np.array([flash.get("onset_s") for flash in self.pilot.flashes], float))

    @property
    def read_ms(self) -> Array:
        """The physical durations that could be read."""
        return np.array([]) if self.matched_ms is None else self.matched_ms[np.isfinite(self.matched_ms)]

    @cached_property
    def checks(self) -> list[Check]:
        """Every check that the pilot's screen, and any sensor's trace, allow."""
        return [*_software_checks(self.pilot), *self._sensor_checks]

    @property
    def physical(self) -> Physical | None:
        """The figures that are kept with the display's profile."""
        if len(self.read_ms) < LEAST_READ * len(self.pilot.flashes):
            return None
        return Physical(
            made=self.pilot.made.date(),
            flash_ms=self.pilot.flash_ms,
            flashes=len(self.read_ms),
            mean_ms=round(float(self.read_ms.mean()), 2),
            sd_ms=round(float(self.read_ms.std(ddof=1)), 2),
            passed=all(check.passed for check in self._sensor_checks),
        )

    @cached_property
    def _sensor_checks(self) -> list[Check]:
        if self.sensed is None:
            return []
        if self.sensed.pulse_hz:
            return [Check("backlight", False, Caution("display.pulses", hz=self.sensed.pulse_hz))]
        pilot = self.pilot
        shown = len(pilot.flashes)
        if self.matched_ms is None:
            unmatched = Caution("display.unmatched", count=len(self.sensed.onsets_s), of=shown)
            return [Check("seen", False, unmatched, (LEAST_READ,))]
        read = Caution("display.read", of=shown, unreadable=(np.flatnonzero(np.isnan(self.matched_ms)) + 1).tolist())
        results = [Check("seen", len(self.read_ms) >= LEAST_READ * shown, read, (LEAST_READ,))]
        if len(self.read_ms) > 1:
            mean = self.read_ms.mean()
            sd = self.read_ms.std(ddof=1)
            room = max(pilot.period_ms / 2, LEAST_SENSOR_ROOM_MS) if pilot.refresh.synced else 20
            passed = abs(mean - pilot.planned_ms) < room and sd <= MOST_SENSOR_SD_MS
            limits = pilot.planned_ms, room, MOST_SENSOR_SD_MS
            results.append(Check("physical", passed, Caution("display.physical", mean=mean, sd=sd), limits))
        return results


def _software_checks(pilot: TimingPilot) -> list[Check]:
    refresh = pilot.refresh
    if refresh.synced:
        rate = Caution("display.rate", hz=refresh.hz, frames=pilot.frames, ms=pilot.planned_ms)
        results = [Check("sync", True, rate), *_frame_checks(pilot)]
    else:
        results = [Check("sync", False, Caution("display.no_sync"))]
    table = pilot.table
    long = (table["timing_flag"] == "long").sum()
    short = (table["timing_flag"] == "short").sum()
    durations = Caution("display.durations", long=long, short=short, ms=table["duration_ms"])
    results.append(Check("duration", long + short <= MOST_MISTIMED * len(table), durations, (MOST_MISTIMED,)))
    return results


def _frame_checks(pilot: TimingPilot) -> list[Check]:
    table = pilot.table
    period = pilot.period_ms
    intervals = np.array(pilot.intervals_ms)
    single = intervals[np.abs(intervals / period - 1) < 0.5]
    jitter = single.std() if len(single) else np.inf
    dropped = table["dropped_frames"].sum()
    frames = table["frames"].sum()
    late = (table["delay_ms"] > 2 * period + 2).sum()
    return [
        Check("jitter", jitter <= period / 4, Caution("display.jitter", sd=jitter), (period / 4,)),
        Check(
            "dropped",
            dropped <= MOST_DROPPED * frames,
            Caution("display.share", count=int(dropped), of=int(frames)),
            (MOST_DROPPED,),
        ),
        Check(
            "delay",
            late <= MOST_LATE * len(table),
            Caution("display.delays", late=late, ms=table["delay_ms"]),
            (MOST_LATE,),
        ),
    ]
