"""A display profile: what calibration found out about one screen of one computer."""

from datetime import date
from typing import Literal

import numpy as np
from pydantic import Field

from ...stimuli.basics import Many, Settings
from ...stimuli.display import Display

NO_SYNC = "The screen has no vertical sync, or it queues frames"
SYNC_REMEDY = (
    "With two screens on Windows, make this one the main display, and turn off a laptop's own. "
    "If the computer was busy, close other programs and try again. "
    "Turn vertical sync on, and variable refresh (G-Sync, FreeSync, ProMotion) off, in the graphics settings. "
    "Turn triple buffering off too, since queued frames cannot be timed. On Linux, log in with X11 and not Wayland, "
    "and turn off the desktop's compositor. Do not use a remote desktop, a virtual machine or mirrored screens."
)
UNSTEADY_REMEDY = (
    "Close other programs, plug in a laptop and turn off its power saving, update the graphics driver, and use one "
    "screen only. If that is not enough, choose a lower refresh rate."
)


class ScreenFacts(Settings):
    """What the system says about a screen. If any of it changes, the profile no longer holds."""

    number: int
    monitor: str
    window_px: Many[int]
    framebuffer_px: Many[int]
    gamma_table: Many[float] = ()  # some points of the graphics card's, from 0 to 1; none if it cannot be read


class Refresh(Settings):
    """How a screen's flips were spaced when they were measured."""

    synced: bool
    hz: float  # without sync, only the speed of drawing
    jitter_ms: float
    dropped_share: float

    @property
    def steady(self) -> bool:
        return self.synced and self.dropped_share <= 0.05 and self.jitter_ms <= 250 / self.hz

    def frames(self, duration_ms: float) -> int:
        """The nearest number of frames at the nominal rate, so that noise cannot change it. A tie rounds up."""
        return max(int(duration_ms * round(self.hz) / 1000 + 0.5), 1)

    def is_at(self, hz: float) -> bool:
        """Whether this is another measurement of the same rate."""
        return abs(hz / self.hz - 1) <= 0.02


class Physical(Settings):
    """How long a timing pilot's flashes really lasted, by a light sensor."""

    format: Literal[1] = 1
    made: date
    flash_ms: float  # as it was set
    flashes: int
    mean_ms: float
    sd_ms: float
    passed: bool


class Reading(Settings):
    grey: float
    luminance: float


class Luminance(Settings):
    """The light of each grey level, with the readings and the check behind it."""

    method: Literal["photometer", "eye", "psychopy"]
    detail: str
    readings: Many[Reading]
    curve: Many[float] = Field(min_length=256, max_length=256)
    checked_by: Literal["photometer", "eye", ""] = ""
    checks: Many[Reading] = ()
    check_error: float | None = None  # the worst, as a share of the range


class Profile(Settings):
    """Everything that `valencelab calibrate` found out about one display."""

    format: Literal[1] = 1
    name: str
    made: date
    computer: str
    screen: ScreenFacts
    width_cm: float
    height_cm: float
    distance_cm: float
    refresh: Refresh
    luminance: Luminance

    @property
    def display(self) -> Display:
        width, height = self.screen.framebuffer_px
        return Display(self.width_cm, self.distance_cm, (width, height), np.array(self.luminance.curve))
