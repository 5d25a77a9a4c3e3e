"""All that a task needs of a screen and of keys. Times are in seconds, on one clock."""

from typing import Protocol

from ...analysis.formats.profile import ScreenFacts
from ...stimuli.keys import KeyEvent
from ...stimuli.scenes.elements import Scene, Theme


class Screen(Protocol):
    """A window, or a stand-in for one."""

    facts: ScreenFacts

    def use(self, theme: Theme) -> None: ...

    def prepare(self, scene: Scene) -> None:
        """Do the slow part of drawing ahead of time, and show nothing."""
        ...

    def show(self, scene: Scene) -> float:
        """Draw, flip, and return the time of the flip."""
        ...

    def now(self) -> float: ...

    def wait(self, seconds: float) -> None: ...

    def has_focus(self) -> bool: ...

    def asked_to_close(self) -> bool:
        """True once for each time that someone tried to close the window."""
        ...

    def typed(self) -> list[KeyEvent]:
        """The window's own key events since the last call. They are named by the layout, but only roughly timed."""
        ...

    def close(self) -> None: ...


class Keys(Protocol):
    """A keyboard or button box, or a stand-in for one."""

    def poll(self, scene: Scene) -> list[KeyEvent]:
        """Every press and release since the last call, in order. Only a simulated participant reads the scene."""
        ...


class Recorder:
    """A device that receives markers. This base class does nothing, and serves a study that sends none."""

    def send(self, code: int) -> None:
        """Send a marker. This returns at once, and never raises."""

    def make_way(self) -> None:
        """Wait a few milliseconds at most, until a code could go out at once."""

    def fault(self) -> str:
        """Why markers are not arriving, after trying to connect again; "" if they are."""
        return ""

    def close(self) -> None:
        """Let go of the port or stream."""
