"""Showing a scene and waiting for keys, with the rules that hold on every screen.

A key counts only if it went down once the screen could have been seen. Typing is the exception: to drop its first digit
would leave another number. A scanner pulse is never an answer. Escape, the close button and lost focus put the task on
hold. Every onset and answer is announced.
"""

import math
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import chain

from ...analysis.store.records import LOST_FOCUS, Ending
from ...stimuli.dial import INTERRUPTED, Dial
from ...stimuli.keys import END, GO_BACK, KEYPAD_ARROWS, MENU, PAUSE, REALLY_END, KeyEvent, KeyMap
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Element, Scene
from ...stimuli.wording import Wording
from ..devices.interface import Keys, Recorder, Screen

BLANK = Scene("blank")
SEEN_AFTER_S = 0.1  # nobody can respond to a screen sooner, so earlier presses do not count
CONFIRM_AFTER_S = 0.3  # the confirm key's limit, which is longer than the gap in a double tap
_HINT_LIT_S = 1.5
_POLL_S = 0.001
_REPAINT_S = 0.25
Page = tuple[str, Sequence[Element]]


class Stop(Exception):
    """The experimenter paused or ended the run."""

    def __init__(self, ending: Ending) -> None:
        self.ending: Ending = ending


class GoBack(Exception):
    """The experimenter wants the step before this one."""


@dataclass(frozen=True)
class Answer:
    """What was confirmed, and when on the screen's clock."""

    numbers: list[float | None]  # of each dial; None if it was set aside
    time: float
    went_back: bool = False  # then nothing was confirmed

    @property
    def whole(self) -> list[int]:
        return [int(number) for number in self.numbers if number is not None]


def _nothing(_: object) -> None:
    """Do nothing. This is the default for a stage's callbacks."""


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
    make_way: Callable[[], None] = Recorder().make_way  # so that the marker before never holds up an onset's
    on_pulse: Callable[[float], None] = _nothing
    on_call: Callable[[str], None] = _nothing  # why the experimenter is wanted, or "" once they have come
    can_pause: bool = True
    can_go_back: bool = False  # from the menu
    demo: bool = False  # the menu then ends the run without asking twice
    participant: str = ""  # whose ID stands on the experimenter's screens
    holds: int = 0  # how often the task has been put on hold
    onset: float = 0  # when the latest screen that waited for keys or time appeared
    typed_ahead: list[KeyEvent] = field(default_factory=list)  # keys pressed during the last fixed waits
    _hint_lit_until: float = 0
    _unread: deque[KeyEvent] = field(default_factory=deque)

    def show(self, scene: Scene, new: bool = False) -> float:
        """Put a scene on the screen, and return the time of the flip. A `new` one is announced to any recorder."""
        if new:
            self.make_way()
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
        digits: bool = False,
        early: bool = False,
    ) -> Iterator[KeyEvent]:
        """Show `draw(time)` and yield key events for `seconds`, not counting time on hold.

        `since` is the onset of what is being answered, if that came before this screen. With `early`, presses that came
        too soon are given too, marked as such, and so is each interruption. With `digits`, the keypad gives no arrows.
        """
        if not early:
            self.typed_ahead.clear()
        self._hint_lit_until = 0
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
            for event in self._poll(shown, digits):
                wait_s = patience * (CONFIRM_AFTER_S if event.key == self.keymap.confirm else SEEN_AFTER_S)
                if event.key == MENU:
                    menu |= event.down and focused
                elif event.time > deadline or menu or (self._is_pulse(event) and not pulses):
                    continue
                elif event.down and focused and event.time >= since + (0 if self._is_pulse(event) else wait_s):
                    down.add(event.key)
                    yield event
                elif event.down and focused and early:
                    yield replace(event, early=True)
                elif not event.down and event.key in down:
                    down.remove(event.key)
                    yield event
            if menu or not focused:
                yield from (KeyEvent(key, now, down=False) for key in down)
                down.clear()
                self._put_on_hold(menu)
                if early:
                    yield KeyEvent(INTERRUPTED, now)
                shown = draw(self.screen.now())
                since = self.show(shown)
                painted = since
                deadline += since - now
            elif now >= deadline:
                return
            elif (scene := self._with_any_hint(draw(now))) != shown or now - painted > _REPAINT_S:
                shown = scene
                painted = self.show(scene)
            else:
                self.screen.wait(_POLL_S)

    def light_hint(self) -> None:
        """Highlight the screen's hint for a moment, after a key that did nothing."""
        self._hint_lit_until = self.screen.now() + _HINT_LIT_S

    def _with_any_hint(self, scene: Scene) -> Scene:
        return pages.with_hint_lit(scene) if self.screen.now() < self._hint_lit_until else scene

    def hold(self, scene: Scene, seconds: float, back: str = "") -> bool:
        """Show a scene for a fixed time. False if that was cut short with the key `back`."""
        for event in self.watch(lambda _: scene, seconds * self.pace, digits=self.keymap.can_type, early=True):
            if event.key == back and event.down:
                self.typed_ahead.clear()
                return False
            self.typed_ahead.append(replace(event, early=True))
        return True

    def press(self, scene: Scene, keys: Collection[str] = ()) -> KeyEvent:
        """Wait for one of these keys, by default the confirm key."""
        for event in self.watch(lambda _: scene, pulses=self.keymap.pulse in keys):
            if event.down and event.key in (keys or [self.keymap.confirm]):
                self.announce("session" if self._is_pulse(event) else "answer")
                return event
            if event.down:
                self.light_hint()
        raise AssertionError("watching has no end without a deadline")

    def stop(self, text: str, trial_keys: Sequence[str], picture: Sequence[Element] = ()) -> None:
        """Show a page after trials, and wait for keys that someone still answering trials would not press."""
        wanted = self.keymap.after_trials(trial_keys)
        footer = self.words("common.go_on", confirm=", ".join(map(self.words.key, wanted)))
        scene = pages.stop(text, footer, picture, wanted)
        pressed = deque[str](maxlen=len(wanted))
        for event in filter(lambda event: event.down, self.watch(lambda _: scene)):
            pressed.append(event.key)
            if list(pressed) == wanted:
                self.announce("answer")
                return
            if event.key not in wanted:
                self.light_hint()

    def turn(
        self, dials: Sequence[Dial], draw: Callable[[float], Scene], seconds: float = math.inf, back: str = ""
    ) -> Answer | None:
        """Let the keys set numbers until they are confirmed. There is no answer if the time runs out.

        `draw` is given the time, at which to read the dials. `back` is a key that leaves without confirming.
        """
        typed_ahead = self.typed_ahead
        self.typed_ahead = []
        digits = any(dial.typing for dial in dials)
        for event in chain(typed_ahead, self.watch(draw, seconds, digits=digits, early=True)):
            if event.key == back:
                if event.down and not event.early:
                    return Answer([], event.time, went_back=True)
            elif event.key != self.keymap.confirm:
                for dial in dials:
                    dial.feed(event)
            elif event.down and all(dial.accepts(event) for dial in dials):
                self.announce("answer")
                return Answer([dial.number(event.time) for dial in dials], event.time)
            if event.down and not event.early and not any(dial.has_use_for(event.key) for dial in dials):
                self.light_hint()
        return None

    def ask(self, dials: Sequence[Dial], draw: Callable[[float], Scene], back: str = "") -> Answer:
        """Let the keys set numbers until they are confirmed, as `turn` does, but with no deadline."""
        answer = self.turn(dials, draw, back=back)
        assert answer, "watching has no end without a deadline"
        return answer

    def option(self, question: str, answers: Sequence[str], right: int = 0) -> int:
        """Ask a multiple-choice question, and return the chosen index. A simulated participant chooses `right`.

        Nothing is chosen at first, so that confirming alone gives no answer.
        """
        chosen: int | None = None
        steps = {self.keymap.up: -1, self.keymap.down: 1}

        def draw(_: float) -> Scene:
            scene = pages.options(question, answers, chosen, self.words("common.choose"))
            return replace(scene, facts={**scene.facts, "right": right})

        for event in self.watch(draw):
            if event.down and event.key in steps:
                chosen = 0 if chosen is None else min(max(chosen + steps[event.key], 0), len(answers) - 1)
            elif event.down and event.key == self.keymap.confirm and chosen is not None:
                self.announce("answer")
                return chosen
            elif event.down:
                self.light_hint()
        raise AssertionError("watching has no end without a deadline")

    def read(self, *texts: str | Page, words_a_second: float = math.inf) -> None:
        """Show pages, each perhaps with a picture, that the person can turn forwards and back.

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

    def wait_for_experimenter(self, scene: Scene, keys: Collection[str] = (MENU,), why: str = "") -> str:
        """Show a scene that cannot be put on hold, and return which of `keys` is pressed. Closing is Escape.

        `why` is for the launcher to show. By default it is the scene's kind.
        """
        scene = pages.with_heading(scene, self.participant)
        since = self.show(scene, new=True)
        painted = since
        self.on_call(why or scene.kind)
        while True:
            focused = self.screen.has_focus()
            pressed = [event.key for event in self._poll(scene) if event.down and event.time >= since and focused]
            if self.screen.asked_to_close():
                pressed.insert(0, MENU)
            if wanted := [key for key in pressed if key in keys]:
                self.on_call("")
                return wanted[0]
            if self.screen.now() - painted > _REPAINT_S:
                painted = self.show(scene)
            self.screen.wait(_POLL_S)

    def fetch_experimenter(self, text: str, why: str, hint: str = "", note: str = "") -> None:
        """Show `text` until Escape is pressed. Then open the menu, with `note` for the experimenter above it."""
        self.wait_for_experimenter(pages.page(text, hint, kind="fetch"), why=why)
        self.menu(note)

    def menu(self, note: str = "") -> None:
        """Show the experimenter's menu. It returns to carry on, or raises Stop or GoBack. Ending takes two keys."""
        self.holds += 1
        self.note("menu opened")
        confirm = self.keymap.confirm
        keys = [END, PAUSE] if self.can_pause and not self.demo else [END]
        if self.can_go_back:
            keys.append(GO_BACK)
        text = f"{note}\n\n{self.words('demo.menu' if self.demo else 'experimenter.menu')}".strip()
        key = self.wait_for_experimenter(pages.page(text, kind="menu"), [confirm, *keys])
        if key == GO_BACK:
            raise GoBack
        if key == PAUSE:
            raise Stop("paused")
        if key == END:
            really = pages.page(self.words("experimenter.really_end"), kind="really end")
            if self.demo or self.wait_for_experimenter(really, [confirm, REALLY_END], "menu") == REALLY_END:
                raise Stop("ended")

    def _put_on_hold(self, for_menu: bool) -> None:
        if not for_menu:
            self.holds += 1
            self.note(LOST_FOCUS)
            scene = pages.page(self.words("experimenter.lost_focus"), kind="lost focus")
            for_menu = self.wait_for_experimenter(scene, [self.keymap.confirm, MENU]) == MENU
        if for_menu:
            self.menu()

    def _poll(self, scene: Scene, digits: bool = False) -> Iterator[KeyEvent]:
        """Yield key events, and log pulses at once. Events after an answer are kept for the next screen."""
        yield from self._unread_events(digits)
        for event in self.keys.poll(scene):
            if event.down and self._is_pulse(event):
                self.on_pulse(event.time)
            self._unread.append(event)
        yield from self._unread_events(digits)

    def _unread_events(self, digits: bool) -> Iterator[KeyEvent]:
        while self._unread:
            event = self._unread.popleft()
            if event.key in KEYPAD_ARROWS and event.key not in self.keymap.in_use and not digits:
                event = replace(event, key=KEYPAD_ARROWS[event.key])
            yield event

    def _is_pulse(self, event: KeyEvent) -> bool:
        return self.keymap.wait_for_pulse and event.key == self.keymap.pulse
