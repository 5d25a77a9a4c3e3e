"""Showing a scene and waiting for keys, with the rules that hold on every screen.

A key counts only if it went down after the screen appeared. A scanner pulse is never an answer. Escape, the close
button and lost focus put the task on hold.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from ..analysis.formats.records import Ending
from ..stimuli.keys import END, MENU, PAUSE, REALLY_END, Dial, KeyEvent, KeyMap
from ..stimuli.scenes import pages
from ..stimuli.scenes.elements import Element, Scene
from ..stimuli.wording import Wording
from .devices.interface import Keys, Screen

BLANK = Scene("blank")
_POLL_S, _REPAINT_S = 0.001, 0.25
Value = TypeVar("Value")
Page = tuple[str, Sequence[Element]]


class Stop(Exception):
    """The experimenter paused or ended the run."""

    def __init__(self, ending: Ending) -> None:
        self.ending: Ending = ending


@dataclass(frozen=True)
class Answer(Generic[Value]):
    value: Value
    time: float


@dataclass
class Stage:
    screen: Screen
    keys: Keys
    words: Wording
    keymap: KeyMap = field(default_factory=KeyMap)
    pace: float = 1  # 0 skips every fixed wait, for a simulated participant
    underlay: tuple[Element, ...] = ()
    note: Callable[[str], None] = lambda _: None
    can_pause: bool = True
    holds: int = 0  # how often the task has been put on hold
    onset: float = 0  # of the latest screen that waited for keys or time

    def show(self, scene: Scene) -> float:
        return self.screen.show(replace(scene, elements=(*self.underlay, *scene.elements)))

    def watch(
        self,
        draw: Callable[[float], Scene],
        seconds: float = math.inf,
        since: float | None = None,
        pulses: bool = False,
    ) -> Iterator[KeyEvent]:
        """Key events while `draw(time)` is on the screen, for so many seconds, not counting time on hold."""
        shown = draw(self.screen.now())
        self.onset = painted = self.show(shown)
        since = self.onset if since is None else since
        deadline, down = since + seconds, set[str]()
        while True:
            now, focused = self.screen.now(), self.screen.has_focus()
            menu = self.screen.asked_to_close()
            for event in self.keys.poll(shown):
                if event.key == MENU:
                    menu |= event.down and focused
                elif (
                    event.time > deadline
                    or menu
                    or (event.key == self.keymap.pulse and self.keymap.wait_for_pulse and not pulses)
                ):
                    continue
                elif event.down and event.time >= since and focused:
                    down.add(event.key)
                    yield event
                elif not event.down and event.key in down:
                    down.remove(event.key)
                    yield event
            if menu or not focused:
                yield from (KeyEvent(key, now, down=False) for key in down)
                down.clear()
                self.menu() if menu else self._regain_focus()
                shown = draw(self.screen.now())
                since = painted = self.show(shown)
                deadline += since - now
            elif now >= deadline:
                return
            elif (scene := draw(now)) != shown or now - painted > _REPAINT_S:
                shown, painted = scene, self.show(scene)
            else:
                self.screen.wait(_POLL_S)

    def hold(self, scene: Scene, seconds: float) -> float:
        """Show a scene for a fixed time, and return its onset."""
        for _ in self.watch(lambda _: scene, seconds * self.pace):
            pass
        return self.onset

    def press(self, scene: Scene, keys: Collection[str] = ()) -> KeyEvent:
        """Wait for one of these keys, by default the confirm key."""
        events = self.watch(lambda _: scene, pulses=self.keymap.pulse in keys)
        return next(event for event in events if event.down and event.key in (keys or [self.keymap.confirm]))

    def turn(
        self, dials: Sequence[Dial], draw: Callable[..., Scene], seconds: float = math.inf
    ) -> Answer[list[int]] | None:
        """Let the keys move numbers until they are confirmed. There is no answer if the time runs out."""
        for event in self.watch(lambda time: draw(*(dial.value(time) for dial in dials)), seconds):
            if event.down and event.key == self.keymap.confirm:
                return Answer([dial.value(event.time) for dial in dials], event.time)
            for dial in dials:
                dial.feed(event)
        return None

    def choose(
        self, draw: Callable[[int | None], Scene], count: int, back: str, on: str, first: int = 0
    ) -> Answer[int]:
        """Nothing is chosen at first, so that confirming alone gives no answer. The first move goes to `first`."""
        chosen: int | None = None

        def current(_: float) -> Scene:
            return draw(chosen)

        for event in self.watch(current):
            if event.down and event.key in (back, on):
                chosen = first if chosen is None else min(max(chosen + (1 if event.key == on else -1), 0), count - 1)
            elif event.down and event.key == self.keymap.confirm and chosen is not None:
                return Answer(chosen, event.time)
        raise AssertionError("watching has no end without a deadline")

    def option(self, question: str, answers: Sequence[str]) -> int:
        def draw(chosen: int | None) -> Scene:
            return pages.options(question, answers, chosen, self.words("common.choose"))

        return self.choose(draw, len(answers), self.keymap.up, self.keymap.down).value

    def read(self, *texts: str | Page) -> None:
        """Pages, each perhaps with a picture, that can be turned back."""
        index = 0
        while index < len(texts):
            entry = texts[index]
            text, picture = (entry, ()) if isinstance(entry, str) else entry
            footer = "go_on" if len(texts) == 1 else "turn_page_or_back" if index else "turn_page"
            scene = pages.page(text, self.words(f"common.{footer}", page=index + 1, pages=len(texts)), picture)
            key = self.press(scene, [self.keymap.confirm, *[self.keymap.left] * bool(index)]).key
            index += 1 if key == self.keymap.confirm else -1

    def wait_for_experimenter(self, scene: Scene, keys: Collection[str] = (MENU,)) -> str:
        """A screen that cannot itself be put on hold. Closing the window counts as Escape."""
        since = painted = self.show(scene)
        while True:
            focused = self.screen.has_focus()
            pressed = [event.key for event in self.keys.poll(scene) if event.down and event.time >= since and focused]
            for key in [MENU] * self.screen.asked_to_close() + pressed:
                if key in keys:
                    return key
            if self.screen.now() - painted > _REPAINT_S:
                painted = self.show(scene)
            self.screen.wait(_POLL_S)

    def menu(self) -> None:
        """Return to carry on; otherwise raise Stop. Ending for good takes two different keys."""
        self.holds += 1
        self.note("menu opened")
        confirm, keys = self.keymap.confirm, [END, *[PAUSE] * self.can_pause]
        key = self.wait_for_experimenter(pages.page(self.words("experimenter.menu"), kind="menu"), [confirm, *keys])
        if key == PAUSE:
            raise Stop("paused")
        really = pages.page(self.words("experimenter.really_end"), kind="really end")
        if key == END and self.wait_for_experimenter(really, [confirm, REALLY_END]) == REALLY_END:
            raise Stop("ended")

    def _regain_focus(self) -> None:
        self.holds += 1
        self.note("lost focus")
        scene = pages.page(self.words("experimenter.lost_focus"), kind="lost focus")
        if self.wait_for_experimenter(scene, [self.keymap.confirm, MENU]) == MENU:
            self.menu()
