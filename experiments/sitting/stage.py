"""Showing a scene and waiting for keys, with the rules that hold on every screen.

A key counts only if it went down once the screen could have been seen. A scanner pulse is never an answer. Escape, the
close button and lost focus put the task on hold. Every onset and answer is announced.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Generic, Literal, TypeVar

from ...analysis.store.records import LOST_FOCUS, Ending
from ...stimuli.keys import END, KEYPAD_ARROWS, MENU, PAUSE, REALLY_END, Dial, KeyEvent, KeyMap
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Element, Scene
from ...stimuli.wording import Wording
from ..devices.interface import Keys, Screen

BLANK = Scene("blank")
# Nobody has seen a screen before the first time. The second is longer than the gap in a double tap.
SEEN_AFTER_S = 0.1
CONFIRM_AFTER_S = 0.3
_POLL_S = 0.001
_REPAINT_S = 0.25
Value = TypeVar("Value")
Page = tuple[str, Sequence[Element]]
Keypad = Literal["arrows", "digits", "by num lock"]


class Stop(Exception):
    """The experimenter paused or ended the run."""

    def __init__(self, ending: Ending) -> None:
        self.ending: Ending = ending


@dataclass(frozen=True)
class Answer(Generic[Value]):
    """What was confirmed, and when on the screen's clock."""

    value: Value
    time: float


def _nothing(_: object) -> None:
    """For a stage that nobody listens to."""


@dataclass
class Stage:
    """A screen with its keys and words: everything that a task shows or asks goes through here."""

    screen: Screen
    keys: Keys
    words: Wording
    keymap: KeyMap = field(default_factory=KeyMap)
    _: KW_ONLY
    pace: float = 1  # 0 skips every fixed wait, for a simulated participant
    underlay: tuple[Element, ...] = ()
    note: Callable[[str], None] = _nothing
    announce: Callable[[str], None] = _nothing  # the kind of a scene that has just appeared, or of an answer
    on_pulse: Callable[[float], None] = _nothing
    can_pause: bool = True
    holds: int = 0  # how often the task has been put on hold
    onset: float = 0  # of the latest screen that waited for keys or time

    def show(self, scene: Scene, new: bool = False) -> float:
        """Put a scene on the screen, and return the time of the flip. A `new` one is announced to any recorder."""
        flipped = self.screen.show(replace(scene, elements=(*self.underlay, *scene.elements)))
        if new:
            self.announce(scene.kind)
        return flipped

    def watch(
        self,
        draw: Callable[[float], Scene],
        seconds: float = math.inf,
        since: float | None = None,
        pulses: bool = False,
        keypad: Keypad = "arrows",
    ) -> Iterator[KeyEvent]:
        """Key events while `draw(time)` is on the screen, for so many seconds, not counting time on hold.

        `since` is the onset of what is being answered, if that came before this screen.
        """
        shown = draw(self.screen.now())
        patience = self.pace if since is None else 1
        self.onset = self.show(shown, new=True)
        painted = self.onset
        since = self.onset if since is None else since
        deadline = since + seconds
        down = set[str]()
        while True:
            now = self.screen.now()
            focused = self.screen.has_focus()
            menu = self.screen.asked_to_close()
            for event in self._poll(shown, keypad):
                wait_s = patience * (CONFIRM_AFTER_S if event.key == self.keymap.confirm else SEEN_AFTER_S)
                if event.key == MENU:
                    menu |= event.down and focused
                elif event.time > deadline or menu or (self._is_pulse(event) and not pulses):
                    continue
                elif event.down and focused and event.time >= since + (0 if self._is_pulse(event) else wait_s):
                    down.add(event.key)
                    yield event
                elif not event.down and event.key in down:
                    down.remove(event.key)
                    yield event
            if menu or not focused:
                yield from (KeyEvent(key, now, down=False) for key in down)
                down.clear()
                self._put_on_hold(menu)
                shown = draw(self.screen.now())
                since = self.show(shown)
                painted = since
                deadline += since - now
            elif now >= deadline:
                return
            elif (scene := draw(now)) != shown or now - painted > _REPAINT_S:
                shown = scene
                painted = self.show(scene)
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
        event = next(event for event in events if event.down and event.key in (keys or [self.keymap.confirm]))
        self.announce("session" if self._is_pulse(event) else "answer")
        return event

    def turn(
        self, dials: Sequence[Dial], draw: Callable[..., Scene], seconds: float = math.inf
    ) -> Answer[list[int]] | None:
        """Let the keys set numbers until they are confirmed. There is no answer if the time runs out."""
        keypad = "by num lock" if any(dial.typing for dial in dials) else "arrows"
        for event in self.watch(lambda time: draw(*(dial.value(time) for dial in dials)), seconds, keypad=keypad):
            values = [dial.value(event.time) for dial in dials]
            if event.down and event.key == self.keymap.confirm and all(map(Dial.allows, dials, values)):
                self.announce("answer")
                return Answer([value for value in values if value is not None], event.time)
            for dial in dials:
                dial.feed(event)
        return None

    def choose(
        self, draw: Callable[[int | None], Scene], count: int, keys: tuple[str, str], first: int = 0, aside: str = ""
    ) -> Answer[int]:
        """Nothing is chosen at first, so that confirming alone gives no answer. The first move goes to `first`.

        `keys` move back and on. The key `aside` chooses one more option, which is numbered `count`.
        """
        chosen: int | None = None

        def current(_: float) -> Scene:
            return draw(chosen)

        for event in self.watch(current):
            if not event.down:
                continue
            if event.key in keys:
                if chosen is None or chosen == count:
                    chosen = first
                else:
                    step = 1 if event.key == keys[1] else -1
                    chosen = min(max(chosen + step, 0), count - 1)
            elif event.key == aside:
                chosen = count
            elif event.key == self.keymap.confirm and chosen is not None:
                self.announce("answer")
                return Answer(chosen, event.time)
        raise AssertionError("watching has no end without a deadline")

    def option(self, question: str, answers: Sequence[str], right: int = 0) -> int:
        """`right` is for a simulated participant."""

        def draw(chosen: int | None) -> Scene:
            scene = pages.options(question, answers, chosen, self.words("common.choose"))
            return replace(scene, facts={**scene.facts, "right": right})

        return self.choose(draw, len(answers), (self.keymap.up, self.keymap.down)).value

    def read(self, *texts: str | Page, words_a_second: float = math.inf) -> None:
        """Pages, each perhaps with a picture, that can be turned back.

        Each stays at least as long as it takes to read.
        """
        index = 0
        furthest = -1
        while index < len(texts):
            entry = texts[index]
            text, picture = (entry, ()) if isinstance(entry, str) else entry
            if index > furthest and (seconds := len(text) / 6 / words_a_second):
                self.hold(pages.page(text, self.words("common.read_first"), picture, kind="reading"), seconds)
            furthest = max(furthest, index)
            keys = [self.keymap.confirm]
            if len(texts) == 1:
                footer = "common.go_on"
            elif index == 0:
                footer = "common.turn_page"
            else:
                footer = "common.turn_page_or_back"
                keys.append(self.keymap.left)
            hint = self.words(footer, page=index + 1, pages=len(texts))
            pressed = self.press(pages.page(text, hint, picture), keys)
            index += 1 if pressed.key == self.keymap.confirm else -1

    def wait_for_experimenter(self, scene: Scene, keys: Collection[str] = (MENU,)) -> str:
        """A screen that cannot itself be put on hold. Closing the window counts as Escape."""
        since = self.show(scene, new=True)
        painted = since
        while True:
            focused = self.screen.has_focus()
            pressed = [event.key for event in self._poll(scene) if event.down and event.time >= since and focused]
            if self.screen.asked_to_close():
                pressed.insert(0, MENU)
            if wanted := [key for key in pressed if key in keys]:
                return wanted[0]
            if self.screen.now() - painted > _REPAINT_S:
                painted = self.show(scene)
            self.screen.wait(_POLL_S)

    def fetch_experimenter(self, text: str, hint: str = "") -> None:
        """Only Escape goes on, and it opens the menu."""
        self.wait_for_experimenter(pages.page(text, hint, kind="fetch"))
        self.menu()

    def menu(self) -> None:
        """Return to carry on; otherwise raise Stop. Ending for good takes two different keys."""
        self.holds += 1
        self.note("menu opened")
        confirm = self.keymap.confirm
        keys = [END, PAUSE] if self.can_pause else [END]
        key = self.wait_for_experimenter(pages.page(self.words("experimenter.menu"), kind="menu"), [confirm, *keys])
        if key == PAUSE:
            raise Stop("paused")
        really = pages.page(self.words("experimenter.really_end"), kind="really end")
        if key == END and self.wait_for_experimenter(really, [confirm, REALLY_END]) == REALLY_END:
            raise Stop("ended")

    def _put_on_hold(self, for_menu: bool) -> None:
        if not for_menu:
            self.holds += 1
            self.note(LOST_FOCUS)
            scene = pages.page(self.words("experimenter.lost_focus"), kind="lost focus")
            for_menu = self.wait_for_experimenter(scene, [self.keymap.confirm, MENU]) == MENU
        if for_menu:
            self.menu()

    def _poll(self, scene: Scene, keypad: Keypad = "arrows") -> list[KeyEvent]:
        """All at once, so that every pulse is logged even if an answer comes before it."""
        events = []
        for event in self.keys.poll(scene):
            digit = keypad == "digits" or (keypad == "by num lock" and event.num_lock)
            if event.key in KEYPAD_ARROWS and event.key not in self.keymap.in_use and not digit:
                event = replace(event, key=KEYPAD_ARROWS[event.key])
            if event.down and self._is_pulse(event):
                self.on_pulse(event.time)
            events.append(event)
        return events

    def _is_pulse(self, event: KeyEvent) -> bool:
        return self.keymap.wait_for_pulse and event.key == self.keymap.pulse
