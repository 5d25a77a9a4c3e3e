"""A lab with a virtual clock, a screen that refreshes steadily, and hands that a test can guide."""

import csv
import math
from datetime import date

import numpy as np

from valencelab.analysis.formats.profile import Luminance, Profile, Refresh, ScreenFacts
from valencelab.experiments.devices import profiles
from valencelab.experiments.devices.lab import Lab
from valencelab.experiments.devices.monitors import gamma_points
from valencelab.experiments.sitting.autopilot import Autopilot, steps
from valencelab.experiments.sitting.sequence import run_sitting
from valencelab.experiments.study.admission import Request
from valencelab.experiments.study.creation import create_study
from valencelab.experiments.tasks import SCRIPTS
from valencelab.stimuli.basics import generator
from valencelab.stimuli.keys import KeyEvent, KeyMap
from valencelab.stimuli.study import Study

SHORT = {
    "seed": 5,
    "comprehension": False,
    "debriefing": "task",
    "belief": {"trials": 6, "practice_trials": 2, "base_rate_s": 0.05, "interval_s": [0.01, 0.01]},
    "judgement": {
        "practice_trials": 2,
        "session1_trials": 5,
        "session2_trials": 2,
        "session3_trials": 8,
        "feedback_s": 0.05,
    },
    "mood": {"affect_grid": False, "items": "none"},
}


class Crash(BaseException):
    """Stands for anything that stops the program without warning."""


def short_study(root, **changes):
    merged = {
        name: SHORT[name] | value if isinstance(SHORT.get(name), dict) else value for name, value in changes.items()
    }
    return create_study(root, **SHORT | merged)


def belief_study(root, questions=None, **belief):
    others = {name: belief.pop(name) for name in ("visits", "keys", "primary") if name in belief}
    return short_study(root, tasks=["belief"], questions=questions or {}, belief={"funnel": False} | belief, **others)


def facts(size=(800, 600), monitor="Acme 19", scale=1, gamma=None):
    window_px = tuple(side // scale for side in size)
    table = () if gamma is None else gamma_points(np.tile(np.linspace(0, 1, 256) ** gamma, (3, 1)), "linux")
    return ScreenFacts(number=1, monitor=monitor, window_px=window_px, framebuffer_px=size, gamma_table=table)


class FakeScreen:
    """`film` has the refresh on which each flip landed, and its scene. With no `hz` there is no vertical sync."""

    def __init__(self, hz=60, drop_every=0, screen_facts=None, late=lambda: 0, watcher=lambda scene: None):
        self.facts, self.hz, self.drop_every, self.late = screen_facts or facts(), hz, drop_every, late
        self.watcher, self.changed, self.confirmed = watcher, 0.0, False
        self.time, self.film, self.focused, self.closing = 0.0, [], True, False

    def show(self, scene):
        refresh = None
        if self.hz:
            dropped = bool(self.drop_every) and (len(self.film) + 1) % self.drop_every == 0
            refresh = math.floor(self.time * self.hz + 1e-6) + 1 + dropped
        self.time = refresh / self.hz + self.late() if self.hz else self.time + 0.004
        if not self.film or self.film[-1][1] != scene or self.confirmed:
            self.changed, self.confirmed = self.time, False
        self.film.append((refresh, scene))
        self.watcher(scene)
        return self.time

    def flash_lengths(self):
        """In refreshes, as a camera would count them."""
        edges = [
            now
            for (_, before), (now, scene) in zip(self.film, self.film[1:], strict=False)
            if (before.kind == "gabor") != (scene.kind == "gabor")
        ]
        return np.subtract(edges[1::2], edges[::2]).tolist()

    def texts(self):
        return "\n".join(dict.fromkeys(e.text for _, scene in self.film for e in scene.elements if hasattr(e, "text")))

    def now(self):
        return self.time

    def wait(self, seconds):
        self.time += max(seconds, 0)
        assert self.time < self.changed + 40, f"stuck at {self.film[-1]}"

    def has_focus(self):
        return self.focused

    def asked_to_close(self):
        asked, self.closing = self.closing, False
        return asked

    def typed(self):
        return []

    def use(self, theme):
        self.theme = theme

    def prepare(self, scene):
        pass

    def close(self):
        pass


class FakeLab(Lab):
    """`react(scene, screen)` gives key names or events, or None to leave the scene to a simulated participant.

    Keys given by name wait until the screen can have been seen. Events keep their own times.
    """

    meter_command = ()  # never the real spotread, which opens the machine's devices

    def __init__(self, study=None, react=lambda scene, screen: None, computer="booth", seed=1, **screen):
        self.study, self.react, self.computer, self.seed, self._options = study, react, computer, seed, screen
        self.screen = None

    def count_screens(self):
        return 1

    def open_screen(self, number, unattended=False):
        self.screen = FakeScreen(**self._options)
        return self.screen

    def open_keys(self, screen):
        self.keymap = self.study.keys if self.study else KeyMap()
        self.autopilot = Autopilot(screen, self.keymap, self.seed, self._answer)
        return self

    def _answer(self, kind, facts):
        """The same for the same seed and trial."""
        if kind == "stakes":
            return [self.keymap.confirm]
        if kind not in ("ebr", "e1", "e2", "ebr2", "recalled", "choice"):
            return None
        rng, keys = generator(self.seed, facts["session"], facts["trial"]), self.keymap
        if kind == "choice":
            return [keys.rew if facts["wins"] == (rng.random() < 0.85) else keys.safe]
        if facts[kind] is None:
            return [keys.up]
        ebr, offset, noise = rng.integers(15, 70), rng.integers(-10, 6), rng.integers(-3, 4)
        e2 = ebr + offset + round(0.6 * (facts.get("br", ebr) - ebr)) + noise
        wanted = {"ebr": ebr, "e1": ebr + offset}.get(kind, e2)
        return [*steps(int(wanted) - facts[kind], keys.up, keys.down), keys.confirm]

    def poll(self, scene):
        keys = self.react(scene, self.screen)
        if keys is None:
            keys = self.autopilot.keys_for(scene.kind, scene.facts)
        if any(isinstance(key, str) for key in keys):
            self.screen.time = max(self.screen.time, self.screen.changed + 0.31)
            self.screen.confirmed = self.keymap.confirm in keys
        elif not keys and scene.kind == "reading":
            self.screen.time += 0.5
        taps = [
            [KeyEvent(key, self.screen.time, down) for down in (True, False)] if isinstance(key, str) else [key]
            for key in keys
        ]
        return [event for tap in taps for event in tap]


def calibrated(computer="booth", name="main", hz=60, width_cm=40.0, screen_facts=None):
    profile = Profile(
        name=name,
        made=date(2026, 1, 1),
        computer=computer,
        screen=screen_facts or facts(),
        width_cm=width_cm,
        height_cm=width_cm * 0.75,
        distance_cm=57,
        refresh=Refresh(synced=True, hz=hz, jitter_ms=0.1, dropped_share=0),
        luminance=Luminance(
            method="photometer", detail="", readings=(), curve=tuple((1 + 99 * (np.arange(256) / 255) ** 2.2).tolist())
        ),
    )
    profiles.save(profile)
    return profile


def sit(folder, task, participant="p1", react=lambda scene, screen: None, lab=None, **request):
    """One sitting. Returns the run's record and the screen."""
    lab = lab or FakeLab(folder.settings(), react)
    return run_sitting(Request(task, folder, participant, **request), lab, SCRIPTS), lab.screen


def quit_at(kind, how=("p",), **where):
    """Press Escape at this scene, and these keys on the menus that follow."""
    waiting = ["escape", *how]

    def react(scene, screen):
        here = scene.kind == kind and where.items() <= scene.facts.items()
        if waiting and (scene.kind in ("menu", "really end") or (here and waiting[0] == "escape")):
            return [waiting.pop(0)]
        return None

    return react


def rows(folder, stem):
    with (folder.data / f"{stem}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def light(grey):
    return 0.8 + 120 * (np.asarray(grey) / 255) ** 2.4


def assistant(options, numbers=(), misread=None):
    """Picks these options and then each first one, types these numbers, and reads patches off a 40 x 30 cm monitor."""
    options, numbers, misread = list(options), list(numbers), dict(misread or {})

    def typed(number):
        return [*("comma" if letter == "." else f"num_{letter}" for letter in str(number)), "return"]

    def react(scene, screen):
        match scene.kind:
            case "key":
                return [scene.facts["key"]]
            case "options":
                return [*["down"] * (options.pop(0) + 1 if options else 1), "return"]
            case "patch":
                return []
            case "entry":
                return typed(numbers.pop(0))
            case "reading":
                grey = scene.facts["grey"]
                return typed(round(float(light(grey)) * misread.pop(grey, 1), 2))
            case "card":
                return [
                    *steps(171 - scene.facts["width"], "right", "left"),
                    *steps(108 - scene.facts["height"], "up", "down"),
                    "return",
                ]
            case "match":
                best = np.abs(light(range(256)) - light([scene.facts["dark"], scene.facts["light"]]).mean()).argmin()
                return [*steps(best - scene.facts["grey"], "up", "down"), "return"]
        return None

    return FakeLab(Study(seed=0), react, hz=75)
