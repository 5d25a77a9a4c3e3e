"""Measuring the refresh, and showing a flash for a whole number of frames."""

import gc
import math
from dataclasses import dataclass, replace

import numpy as np

from ...analysis.formats.profile import Refresh
from ...analysis.store.records import Row
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Corner, Element, Scene
from .stage import BLANK, Stage

CLOCK_TOLERANCE_MS = 20
_FLIPS = 90
_PROBES = 30


def measure_refresh(stage: Stage, attempts: int) -> Refresh:
    """Measure the refresh until it is steady, or else return the best attempt: a new window can stutter."""
    scene = pages.page(stage.words("experimenter.checking_display"), kind="checking")
    measured = []
    for _ in range(attempts):
        measured.append(_measure_once(stage, scene))
        if measured[-1].steady:
            break
    return max(measured, key=lambda refresh: (refresh.steady, refresh.synced))


def _measure_once(stage: Stage, scene: Scene) -> Refresh:
    """Measure the refresh rate, and test for vertical sync. No rate is ever assumed.

    A steady pace is no proof of sync, since drawing alone has one too. So the flips are also delayed by odd amounts:
    only with sync do they still land whole periods apart.
    """
    times = np.array([stage.show(scene) for _ in range(10 + _FLIPS)])[10:]
    intervals = np.diff(times)
    usual = np.median(intervals[intervals <= 1.5 * np.quantile(intervals, 0.25)])
    steps = np.maximum(np.round(intervals / usual), 1)
    # A late time stamp makes one interval long and the next short, which would look like a dropped frame.
    steps[:-1][(steps[:-1] > 1) & (intervals[1:] < usual / 2)] -= 1
    period = float(np.median((times[30:] - times[:-30]) / np.convolve(steps, np.ones(30), "valid")))

    probes = [stage.show(scene)]
    for delay in np.linspace(0.2, 1.8, _PROBES):
        stage.screen.wait(delay * period)
        probes.append(stage.show(scene))
    periods = np.diff(probes) / period
    return Refresh(
        synced=bool(np.mean(np.abs(periods - periods.round()) < 0.15) >= 2 / 3 and period > 0.001),
        hz=round(1 / period, 3),
        jitter_ms=round(float(1000 * np.std(intervals[np.abs(intervals / usual - 1) < 0.5])), 3),
        dropped_share=round(float((steps - 1).sum() / steps.sum()), 4),
    )


@dataclass(frozen=True)
class Flash:
    """One flash as it was timed, with its columns for the data."""

    flips: list[float]  # from the onset to the offset
    columns: Row

    @property
    def onset(self) -> float:
        return self.flips[0]


@dataclass(frozen=True)
class Flasher:
    """Shows flashes of one length, by counting frames where the screen has vertical sync."""

    stage: Stage
    refresh: Refresh
    duration_ms: float  # the flash's length without vertical sync
    frames: int  # its length with vertical sync

    def prepare(self, kind: str, picture: Element) -> Scene:
        """Preload a scene of just the picture and any sensor patch: a line or text would be a visual reference."""
        scene = Scene(kind, (picture, Corner(lit=True)) if self.stage.underlay else (picture,))
        self.stage.screen.prepare(replace(scene, elements=(*self.stage.underlay, *scene.elements)))
        return scene

    def flash(self, scene: Scene, key_time: float) -> Flash:
        """Show a prepared scene for the set time. `key_time` is that of the key which asked for it."""
        gc.disable()
        try:
            flips, timing = self._by_frames(scene) if self.refresh.synced else self._by_clock(scene)
        finally:
            gc.enable()
        spans = {"delay_ms": flips[0] - key_time, "duration_ms": flips[-1] - flips[0]}
        return Flash(flips, timing | {name: round(1000 * seconds, 2) for name, seconds in spans.items()})

    def _by_frames(self, scene: Scene) -> tuple[list[float], Row]:
        """Time the flash by counting frames. A missed refresh counts as shown, so it does not lengthen the flash."""
        period = 1 / self.refresh.hz
        planned = self.frames
        flips = []
        onset = math.inf
        shown = 0
        while shown < planned:
            flips.append(self.stage.show(scene, new=not flips))
            # A time stamp can be late but never early, so the next flips bound the true time of each edge.
            onset = min(onset, flips[-1] - (len(flips) - 1) * period)
            shown = max(len(flips), math.floor((flips[-1] - onset) / period + 0.25) + 1)
        flips.append(self.stage.show(BLANK))
        offset = min(flips[-1], self.stage.show(BLANK) - period)
        frames = round((offset - onset) / period)
        return flips, {
            "timed_by": "frames",
            "refresh_hz": self.refresh.hz,
            "frames_planned": planned,
            "frames": frames,
            "dropped_frames": max(frames - len(flips) + 1, 0),
            "timing_flag": _flag(frames - planned, 1),
        }

    def _by_clock(self, scene: Scene) -> tuple[list[float], Row]:
        onset = self.stage.show(scene, new=True)
        drawing_s = 1 / self.refresh.hz
        self.stage.screen.wait(onset + self.duration_ms / 1000 - drawing_s - self.stage.screen.now())
        offset = self.stage.show(BLANK)
        excess_ms = 1000 * (offset - onset) - self.duration_ms
        return [onset, offset], {"timed_by": "clock", "timing_flag": _flag(excess_ms, CLOCK_TOLERANCE_MS)}


def _flag(excess: float, limit: float) -> str:
    if abs(excess) < limit:
        return "ok"
    return "long" if excess > 0 else "short"
