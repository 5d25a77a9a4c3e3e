"""The check of the display before a judgement run. A real run is refused on any fault; a pilot runs on any screen."""

from dataclasses import dataclass

from ...analysis.formats.profile import Profile, ScreenFacts
from ...analysis.formats.records import Geometry
from ...analysis.timing.checks import SYNC_REMEDY, UNSTEADY_REMEDY
from ...stimuli import gabor
from ...stimuli.display import Display
from ...stimuli.errors import UserError
from ...stimuli.judgement_design import JudgementDesign
from ...stimuli.scenes.elements import Corner, Theme
from ..flash import Flasher, measure_refresh
from ..stage import Stage

NO_PROFILE = (
    "This computer has no display profile, so first run `valencelab calibrate`. To try the task out under an ID of "
    "your own, add --pilot."
)
_ATTEMPTS, _FEWEST_PIXELS_A_CYCLE = 3, 8


@dataclass(frozen=True)
class Checked:
    flasher: Flasher
    profile: Profile | None  # only if it fits the screen

    @property
    def geometry(self) -> Geometry:
        display = self.flasher.display
        sizes = {"width_cm": display.width_cm, "distance_cm": display.distance_cm, "px_per_deg": display.px_per_deg}
        return Geometry(calibrated=bool(self.profile), background_grey=display.background, **sizes)

    def name(self, computer: str) -> str:
        return f"{computer}/{self.profile.name if self.profile else 'uncalibrated'}"


def set_up(stage: Stage, design: JudgementDesign, profile: Profile | None, pilot: bool, theme: Theme) -> Checked:
    """Turn the screen to the Gabor's mean luminance and measure its refresh."""
    width, height = stage.screen.facts.framebuffer_px
    if profile and (fault := _mismatch(stage.screen.facts, profile)):
        if not pilot:
            raise UserError(fault)
        profile = None
    display = profile.display if profile else Display.assumed((width, height))
    if not pilot and (fault := _misfit(design, display)):
        raise UserError(fault)
    stage.screen.use(Theme.on_grey(display.background, theme.font))
    stage.underlay = (Corner(lit=False),) * design.sensor_patch
    return Checked(Flasher(stage, design, display, measure_refresh(stage, _ATTEMPTS)), profile)


def refuse_bad_refresh(checked: Checked) -> None:
    refresh, profile = checked.flasher.refresh, checked.profile
    if not refresh.synced:
        raise UserError(f"The screen has no vertical sync, so a flash cannot be timed. {SYNC_REMEDY}")
    if not refresh.steady:
        raise UserError(
            f"The refresh is unsteady: {refresh.dropped_share:.0%} of frames were dropped, with a jitter of "
            f"{refresh.jitter_ms:.1f} ms. {UNSTEADY_REMEDY}"
        )
    if profile and profile.refresh.synced and abs(refresh.hz / profile.refresh.hz - 1) > 0.02:
        raise UserError(
            f"The screen runs at {refresh.hz:.0f} Hz, but '{profile.name}' was calibrated at {profile.refresh.hz:.0f} "
            "Hz, and luminance can change with the rate. Set it back in the display settings, or calibrate again."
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
            "one to the same socket, name another profile with --display, or run: valencelab calibrate"
        )
    return ""


def _misfit(design: JudgementDesign, display: Display) -> str:
    if (needed := gabor.diameter_px(design, display)) > (room := min(display.size_px)):
        return (
            f"The Gabor does not fit: from {display.distance_cm:g} cm it needs {needed} pixels, and the screen has "
            f"{room}. Use a larger screen, or calibrate for at most {int(display.distance_cm * (room - 2) / needed)} "
            "cm."
        )
    if display.px_per_deg / design.cycles_per_deg < _FEWEST_PIXELS_A_CYCLE:
        return (
            "The Gabor's stripes are too fine for this screen. Lower cycles_per_deg, or calibrate for a larger "
            "distance."
        )
    return ""
