"""A timing pilot's measurements, and the checks that it passes or fails."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd

from ..formats.profile import SYNC_REMEDY, UNSTEADY_REMEDY, Refresh, ScreenFacts
from ..formats.records import Record, Row
from .sensor import Sensed

_SENSOR_REMEDY = "Turn off the monitor's image processing and the desktop's effects, and use its game or low-lag mode."
MOST_DROPPED = 0.005
MOST_MISTIMED = 0.01
MOST_LATE = 0.05
MOST_SENSOR_SD_MS = 3.0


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
    def period_ms(self) -> float:
        return 1000 / self.refresh.hz

    @property
    def planned_ms(self) -> float:
        return self.refresh.frames(self.flash_ms) * self.period_ms if self.refresh.synced else self.flash_ms


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    found: str
    limit: str
    remedy: str


def checks(pilot: TimingPilot, sensed: Sensed | None = None) -> list[Check]:
    table, refresh, period = pilot.table, pilot.refresh, pilot.period_ms
    rate = f"{refresh.hz:.2f} Hz; {refresh.frames(pilot.flash_ms)} frames last {pilot.planned_ms:.1f} ms"
    found = [
        Check(
            "Vertical sync",
            refresh.synced,
            rate if refresh.synced else "none, so flashes went by the clock",
            "present",
            SYNC_REMEDY,
        )
    ]
    if refresh.synced:
        intervals = np.array(pilot.intervals_ms)
        single = intervals[np.abs(intervals / period - 1) < 0.5]
        jitter = single.std() if len(single) else np.inf
        dropped, frames = table["dropped_frames"].sum(), table["frames"].sum()
        late = (table["delay_ms"] > 2 * period + 2).sum()
        found += [
            Check(
                "Jitter",
                jitter <= period / 4,
                f"SD {jitter:.2f} ms between refreshes",
                f"{period / 4:.1f} ms",
                UNSTEADY_REMEDY,
            ),
            Check(
                "Dropped frames",
                dropped <= MOST_DROPPED * frames,
                f"{dropped:.0f} of {frames:,.0f}",
                f"{MOST_DROPPED:.1%}",
                UNSTEADY_REMEDY,
            ),
            Check(
                "Delay from Enter",
                late <= MOST_LATE * len(table),
                f"median {table['delay_ms'].median():.1f} ms; {late} of {len(table)} after the second refresh",
                f"{MOST_LATE:.0%} late",
                UNSTEADY_REMEDY,
            ),
        ]
    long, short = (table["timing_flag"] == "long").sum(), (table["timing_flag"] == "short").sum()
    duration = table["duration_ms"]
    told = f"{long} long and {short} short of {len(table)}; mean {duration.mean():.1f} ms, SD {duration.std():.2f} ms"
    found.append(
        Check(
            "Flash duration",
            long + short <= MOST_MISTIMED * len(table),
            told,
            f"{MOST_MISTIMED:.0%} off",
            UNSTEADY_REMEDY,
        )
    )
    return found + ([] if sensed is None else _sensor_checks(pilot, sensed))


def _sensor_checks(pilot: TimingPilot, sensed: Sensed) -> list[Check]:
    if sensed.pulse_hz:
        remedy = (
            "The backlight dims by pulsing, so the sensor cannot find a flash's edges. Set the monitor's brightness to "
            "its highest, or turn on its flicker-free mode and turn off blur reduction. Then calibrate again."
        )
        return [Check("Steady backlight", False, f"it pulses at about {sensed.pulse_hz:.0f} Hz", "no pulses", remedy)]
    sensor_ms, shown = sensed.durations_ms, len(pilot.flashes)
    remedy = "Fix the sensor over the corner patch, shield it from the room, and record the whole pilot."
    found = [
        Check("Flashes seen by the sensor", len(sensor_ms) == shown, f"{len(sensor_ms)} of {shown}", "all", remedy)
    ]
    if len(sensor_ms) > 1:
        mean, sd, room = sensor_ms.mean(), sensor_ms.std(ddof=1), pilot.period_ms if pilot.refresh.synced else 20
        limit = f"{pilot.planned_ms:.1f} ± {room:.1f} ms, SD {MOST_SENSOR_SD_MS:g} ms"
        passed = abs(mean - pilot.planned_ms) < room and sd <= MOST_SENSOR_SD_MS
        found.append(Check("Physical duration", passed, f"mean {mean:.1f} ms, SD {sd:.2f} ms", limit, _SENSOR_REMEDY))
    return found
