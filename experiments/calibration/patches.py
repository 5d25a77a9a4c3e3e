"""Reading the luminance of a grey patch: from a colorimeter, or as the assistant types it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...analysis.formats.profile import Reading
from ...stimuli.scenes.calibration import patch
from ...stimuli.scenes.elements import Scene
from ..devices.meter import Meter, MeterFailed, Reply
from ..sitting.stage import GoBack, Stage
from .prompts import ask_number

_SETTLE_S = 0.5


@dataclass
class Patches:
    """Shows grey patches and reads their luminance. `command` starts a colorimeter's program, or is empty."""

    stage: Stage
    command: Sequence[str] = ()
    avoid_port: str = ""
    by_meter: bool = False
    _meter: Meter | None = None

    def read(self, grey: int, label: str) -> Reading:
        """Read one patch. If the meter fails, the assistant can try it again or type the remaining readings."""
        while self.by_meter:
            try:
                return Reading(grey=grey, luminance=self._measured(grey, label))
            except GoBack:
                self.close()  # or the reading under way would be taken for the next patch's
                raise
            except MeterFailed as failure:
                self.close()
                ways = ["Try the meter again", "Type the remaining readings"]
                self.by_meter = self.stage.option(f"{failure} The readings so far are kept.", ways) == 0
        question = f"{label}: grey {grey}. What does the photometer read?"
        return Reading(grey=grey, luminance=ask_number(self.stage, question, 0, 5000, grey=grey))

    def close(self) -> None:
        if self._meter:
            self._meter.close()
            self._meter = None

    def _measured(self, grey: int, label: str) -> float:
        """Read a patch with the meter. The reading is repeated if the patch left the screen meanwhile."""
        scene = patch(grey, f"{label}. The meter is reading.")
        meter = self._meter
        reply = Reply(None, "")
        if meter is None:
            meter = self._meter = Meter(self.command, self.avoid_port)
            reply = self._reply(meter, patch(grey, "Starting the meter."))
        while True:
            was_asked = bool(reply.request)
            if was_asked and self.stage.option(f"The meter says: {reply.request}", ["Go on", "Stop the meter"]):
                raise MeterFailed("The meter was stopped.")
            holds = self.stage.holds
            self.stage.hold(scene, _SETTLE_S)
            meter.go_on()
            reply = self._reply(meter, scene)
            if reply.luminance is not None and holds == self.stage.holds:
                return reply.luminance
            if was_asked and not reply.request:  # it may have been capped for its own calibration
                self.stage.press(patch(grey, "Put the meter back on the square, and press Enter.", kind="page"))

    def _reply(self, meter: Meter, scene: Scene) -> Reply:
        while (reply := meter.reply(wait_s=0.1)) is None:
            self.stage.hold(scene, 0.01)  # so that Escape works
        return reply
