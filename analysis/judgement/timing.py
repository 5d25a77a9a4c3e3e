"""The fitted flashes as they were really shown, by the software's own clock."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, kw_only=True)
class FlashTiming:
    count: int
    rates_hz: list[float]  # at which frames were counted
    by_clock: bool  # some were shown without vertical sync
    mean_ms: float
    sd_ms: float
    shortest_ms: float
    longest_ms: float
    long: int  # how many were a frame long
    short: int


def flash_timing(trials: pd.DataFrame) -> FlashTiming | None:
    """Sum up these trials' flashes. None if their durations are not on record."""
    timed = trials[trials["duration_ms"].notna()]
    if timed.empty:
        return None
    return FlashTiming(
        count=len(timed),
        rates_hz=sorted(set(timed["refresh_hz"].dropna().round())),
        by_clock=bool((timed["timed_by"] == "clock").any()),
        mean_ms=timed["duration_ms"].mean(),
        sd_ms=timed["duration_ms"].std(),
        shortest_ms=timed["duration_ms"].min(),
        longest_ms=timed["duration_ms"].max(),
        long=int((timed["timing_flag"] == "long").sum()),
        short=int((timed["timing_flag"] == "short").sum()),
    )
