"""The flashes as they were really shown, by the software's own clock."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

TIMING_COLUMNS = ("duration_ms", "refresh_hz", "frames_planned", "timed_by", "timing_flag")


@dataclass(frozen=True, kw_only=True)
class FlashTiming:
    count: int
    rates_hz: list[float]  # the refresh rates at which frames were counted
    planned_ms: list[float]  # the durations that the planned frame counts give
    by_clock: bool  # some were shown without vertical sync
    mean_ms: float
    sd_ms: float
    shortest_ms: float
    longest_ms: float
    long: int  # how many were a frame long
    short: int


def flash_timing(rows: pd.DataFrame) -> FlashTiming | None:
    """Sum up the flashes of these trials. None if their durations are not on record."""
    timed = rows["duration_ms"].notna().to_numpy()
    if not timed.any():
        return None
    durations, rates, frames, timed_by, flags = (rows[name].to_numpy()[timed] for name in TIMING_COLUMNS)
    planned_ms = 1000 * frames / rates.round()
    return FlashTiming(
        count=len(durations),
        rates_hz=np.unique(rates[np.isfinite(rates)].round()).tolist(),
        planned_ms=np.unique(planned_ms[np.isfinite(planned_ms)].round(1)).tolist(),
        by_clock=bool((timed_by == "clock").any()),
        mean_ms=durations.mean(),
        sd_ms=durations.std(ddof=1) if len(durations) > 1 else np.nan,
        shortest_ms=durations.min(),
        longest_ms=durations.max(),
        long=int((flags == "long").sum()),
        short=int((flags == "short").sum()),
    )
