"""Times that stay steady when the computer's date is set.

On Linux, Psychtoolbox times flips and keys by the wall clock, which a time server can step in the middle of a trial.
"""

import sys
import time

_LEAST_STEP_S = 0.05  # time servers make smaller corrections gradually


class SteadyClock:
    def __init__(self) -> None:
        self._origin = time.time() - time.monotonic()
        self._stepped_s = 0.0

    def steady(self, psychtoolbox_time: float) -> float:
        """Correct a fresh timestamp for any steps that the wall clock has made since this clock was created."""
        stepped_s = time.time() - time.monotonic() - self._origin
        if sys.platform == "linux" and abs(stepped_s - self._stepped_s) > _LEAST_STEP_S:
            self._stepped_s = stepped_s
        return psychtoolbox_time - self._stepped_s


CLOCK = SteadyClock()
