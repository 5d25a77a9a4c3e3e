"""The check of the display before a run with flashes.

A real run is refused on any fault; a pilot run goes ahead on any screen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...analysis.formats.profile import NO_SYNC, SYNC_REMEDY, UNSTEADY_REMEDY, Profile, Refresh, ScreenFacts
from ...analysis.store.records import Geometry
from ...stimuli.display import Display
from ...stimuli.errors import UserError
from ...stimuli.scenes.elements import DEFAULT_FONT, Corner, Theme
from ..devices import profiles
from .flash import measure_refresh
from .stage import Stage

NO_PROFILE = "This computer has no display profile, so first run `valencelab calibrate`."
_ATTEMPTS = 3
_SAME_GAMMA_TABLE = 0.006  # drivers round a plain table in ways that differ by up to one grey level


@dataclass(frozen=True)
class DisplayNeeds:
    """What a task's stimulus asks of a display."""

    sensor_patch: bool
    display_problem: Callable[[Display], str]  # why a display cannot show the stimulus, and the remedy; or ""


@dataclass(frozen=True)
class Checked:
    """The display that a sitting runs on."""

    name: str
    display: Display
    refresh: Refresh
    profile: Profile | None  # only if it fits the screen

    def frames(self, duration_ms: float) -> int:
        """The number of frames in a flash. The calibrated refresh rate decides it, if today's rate agrees."""
        if self.profile and self.refresh.is_at(self.profile.refresh.hz):
            return self.profile.refresh.frames(duration_ms)
        return self.refresh.frames(duration_ms)

    @property
    def geometry(self) -> Geometry:
        display = self.display
        sizes = {"width_cm": display.width_cm, "distance_cm": display.distance_cm, "px_per_deg": display.px_per_deg}
        return Geometry(calibrated=bool(self.profile), background_grey=display.background, **sizes)


def refuse_unready(profile: Profile | None) -> None:
    """Refuse a display that has no profile, no vertical sync or a failed timing pilot. This needs no window."""
    if profile is None:
        raise UserError(f"{NO_PROFILE} To try the task out under an ID of your own, add --pilot.", "calibrate")
    if not profile.refresh.synced:
        raise UserError(
            f"'{profile.name}' was calibrated without vertical sync, so its refresh rate is unknown. {SYNC_REMEDY} "
            "Then run: valencelab calibrate",
            "calibrate",
        )
    if fault := sensor_fault(profile):
        raise UserError(fault, "timing")
    if profiles.latest_pilot(profile) is False:
        raise UserError(
            f"The latest timing pilot on '{profile.name}' failed. Follow the remedy in its report, then run it again: "
            "valencelab timing --out timing",
            "timing",
        )


def sensor_fault(profile: Profile) -> str:
    """A message if the latest light-sensor measurement failed, or "". A pilot without a sensor cannot clear it."""
    physical = profiles.latest_physical(profile)
    if physical is None or physical.passed:
        return ""
    return (
        f"Real runs on '{profile.name}' are refused: on {physical.made} a light sensor found that flashes of "
        f"{physical.flash_ms:g} ms lasted {physical.mean_ms:.1f} ms (SD {physical.sd_ms:.1f}). Mend the display, then "
        "repeat the timing pilot with the sensor. If you no longer have one, calibrate the mended display again."
    )


def set_up(
    stage: Stage, needs: DisplayNeeds, profile: Profile | None, computer: str, strict: bool, font: Path = DEFAULT_FONT
) -> Checked:
    """Turn the screen to the stimulus's mean luminance and measure its refresh."""
    width, height = stage.screen.facts.framebuffer_px
    if profile and (fault := _mismatch(stage.screen.facts, profile)):
        if strict:
            raise UserError(fault, "calibrate")
        profile = None
    display = profile.display if profile else Display.assumed((width, height))
    if strict and (fault := needs.display_problem(display)):
        raise UserError(fault, "calibrate")
    stage.screen.use(Theme.on_grey(display.background, font))
    stage.underlay = (Corner(lit=False),) if needs.sensor_patch else ()
    name = f"{computer}/{profile.name if profile else 'uncalibrated'}"
    return Checked(name, display, measure_refresh(stage, _ATTEMPTS), profile)


def refuse_bad_refresh(checked: Checked) -> None:
    """Refuse a refresh that is absent, unsteady, or not the one that was calibrated."""
    refresh = checked.refresh
    profile = checked.profile
    if not refresh.synced:
        raise UserError(f"{NO_SYNC}, so a flash cannot be timed. {SYNC_REMEDY}", "timing")
    if not refresh.steady:
        raise UserError(
            f"The refresh is unsteady: {refresh.dropped_share:.0%} of frames were dropped, with a jitter of "
            f"{refresh.jitter_ms:.1f} ms. {UNSTEADY_REMEDY}",
            "timing",
        )
    if profile and not refresh.is_at(profile.refresh.hz):
        raise UserError(
            f"The screen runs at {refresh.hz:.0f} Hz, but '{profile.name}' was calibrated at {profile.refresh.hz:.0f} "
            "Hz, and luminance can change with the rate. Set it back in the display settings, or calibrate again.",
            "calibrate",
        )


def _mismatch(now: ScreenFacts, profile: Profile) -> str:
    then = profile.screen

    def size(facts: ScreenFacts) -> str:
        return "{} x {} pixels in a window of {} x {}".format(*facts.framebuffer_px, *facts.window_px)

    if size(now) != size(then):
        return (
            f"The screen has {size(now)}, but '{profile.name}' was calibrated with {size(then)}. Set the resolution "
            "and scaling back in the display settings, or run: valencelab calibrate"
        )
    if now.monitor != then.monitor:
        return (
            f"The monitor is '{now.monitor}', but '{profile.name}' was calibrated on '{then.monitor}'. Connect that "
            "one to the same socket, or run: valencelab calibrate. Another profile can be named with --display."
        )
    changes = [abs(one - other) for one, other in zip(now.gamma_table, then.gamma_table, strict=False)]
    if max(changes, default=0) > _SAME_GAMMA_TABLE:
        return (
            f"The graphics card's gamma table has changed since '{profile.name}' was calibrated, and the contrast with "
            "it. Turn off night light, and set the colour profile and brightness back, or run: valencelab calibrate"
        )
    return ""
