"""The PsychoPy window. Every element arrives as an image, and gamma is already in its pixels."""

import ctypes
import platform
import sys
import time
from collections import OrderedDict, deque
from functools import partial
from typing import Any

from psychopy import logging, prefs

from ...analysis.formats.profile import ScreenFacts
from ...stimuli.errors import UserError
from ...stimuli.keys import KeyEvent
from ...stimuli.scenes.elements import Canvas, Element, Pixels, Scene, Theme
from .clock import CLOCK
from .monitors import gamma_points, monitor_at

# Without this, Windows stretches the window's pixels whenever its scaling is not 100%. It is read on import.
prefs.hardware["highDPI"] = 2  # type: ignore
logging.console.setLevel(logging.ERROR)

try:
    import pyglet
    from psychopy import core, visual
except Exception as error:  # pyglet has its own kinds for no display, no OpenGL and no font library
    raise UserError(
        f"No window can be opened here ({error}). Run this on a computer's own desktop. On Linux, install the system "
        "packages with `./run --version` in a clone of valencelab."
    ) from None


# for SetWindowPos
_ON_TOP = -1
_NOT_ON_TOP = -2
_ONLY_THE_ORDER = 0x13
_KEPT_IMAGES = 128  # enough for every number of the answer scale


def count_screens() -> int:
    return max(_x_screens(), len(pyglet.canvas.get_display().get_screens()))


def _x_screens() -> int:
    """The number of separate X screens on Linux, each of which lists only its own monitors. Elsewhere it is 1."""
    display: Any = pyglet.canvas.get_display()
    return _xlib().XScreenCount(display._display) if sys.platform == "linux" else 1


def _xlib() -> Any:
    from pyglet.libs.x11 import xlib

    return xlib


class Window:
    """A full-screen window. An `unattended` one reads no keyboard: it ignores focus, and Escape asks it to close."""

    def __init__(self, number: int, unattended: bool = False) -> None:
        if not 1 <= number <= count_screens():
            raise UserError(
                f"There is no screen {number}: this computer has {count_screens()}. Connect it, or choose another."
            )
        if _x_screens() > 1:  # pyglet would share its hidden window's OpenGL context, which is on the first of them
            pyglet.gl.current_context = None
        self._window: Any = visual.Window(
            screen=number - 1,
            fullscr=True,
            units="pix",
            color=Theme().background,
            colorSpace="rgb255",
            checkTiming=False,
            allowGUI=False,
            autoLog=False,
            title="Session",
        )
        if sys.platform == "darwin" and int(platform.mac_ver()[0].split(".")[0]) < 14:
            # PsychoPy would make every flip wait for a display link that older systems do not have.
            vars(self._window.backend).pop("refreshEventHandlerMacOS", None)
        window_px, framebuffer_px = (
            tuple(map(int, size)) for size in (self._window.clientSize, self._window.frameBufferSize)
        )
        handle = self._window.winHandle
        # PsychoPy measures it before the window has moved to its screen, whose pixels may be of another size.
        if sys.platform == "darwin" and tuple(handle.get_framebuffer_size()) != framebuffer_px:
            self._window.close()
            raise UserError(
                f"Screen {number} would show the picture at the wrong size. Make it the main display under System "
                "Settings, Displays, or close the laptop's lid, and start again."
            )
        self.facts = ScreenFacts(
            number=number,
            monitor=monitor_at(handle.screen.x, handle.screen.y, getattr(handle, "_x_screen_id", None)),
            window_px=window_px,
            framebuffer_px=framebuffer_px,
            gamma_table=self._gamma_table(),
        )
        self._screen_saver_reset_at = 0.0
        self._focused = True
        self._closing = False
        self._unattended = unattended
        self._typed: deque[KeyEvent] = deque(maxlen=1000)
        self._window.winHandle.push_handlers(
            on_activate=lambda: self._focus(True),
            on_deactivate=lambda: self._focus(unattended),
            on_mouse_press=lambda *_: self._window.winHandle.activate(),  # not every window manager does it
            on_close=self._on_close,
            on_key_press=partial(self._on_key, down=True),
            on_key_release=partial(self._on_key, down=False),
        )
        if sys.platform == "win32" and not unattended:  # where a new window often does not get the focus
            self._window.winHandle.activate()
            self._focus(ctypes.windll.user32.GetForegroundWindow() == self._window.winHandle._hwnd)
        self._images: dict[bool, OrderedDict[tuple[Element, Canvas], Any]] = {True: OrderedDict(), False: OrderedDict()}
        self.use(Theme())
        if sys.platform == "win32":  # elsewhere a higher priority needs root, or can starve the window server
            core.rush(True)

    def use(self, theme: Theme) -> None:
        width, height = self.facts.framebuffer_px
        self._canvas = Canvas((width, height), theme)
        self._window.color = theme.background
        self._window.clearBuffer()

    def prepare(self, scene: Scene) -> None:
        self._draw(scene)  # a large image is slow the first time that it is drawn
        self._window.clearBuffer()

    def show(self, scene: Scene) -> float:
        self._draw(scene)
        return CLOCK.steady(self._window.flip())

    def now(self) -> float:
        return CLOCK.steady(logging.defaultClock.getTime())

    def wait(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def has_focus(self) -> bool:
        if (
            sys.platform == "linux" and time.monotonic() - self._screen_saver_reset_at > 1
        ):  # elsewhere PsychoPy keeps the screen on
            self._screen_saver_reset_at = time.monotonic()
            _xlib().XResetScreenSaver(self._window.winHandle._x_display)
        self._window.winHandle.dispatch_events()
        if sys.platform == "darwin" and not self._unattended:  # where a window can open without it, and is not told
            return bool(self._window.winHandle._nswindow.isKeyWindow())
        return self._focused

    def asked_to_close(self) -> bool:
        asked = self._closing
        self._closing = False
        return asked

    def typed(self) -> list[KeyEvent]:
        return [self._typed.popleft() for _ in range(len(self._typed))]

    def close(self) -> None:
        if sys.platform == "win32":
            core.rush(False)
        self._images.clear()
        self._window.close()

    def _gamma_table(self) -> tuple[float, ...]:
        if sys.platform == "linux":  # without this extension, Xlib would complain in the terminal
            unused = [ctypes.c_int() for _ in range(3)]
            if not _xlib().XQueryExtension(self._window.winHandle._x_display, b"XFree86-VidModeExtension", *unused):
                return ()
        try:
            ramps = self._window.backend.getGammaRamp()
        except OSError:  # as under Wayland
            return ()
        return () if ramps is None else gamma_points(ramps, sys.platform)

    def _draw(self, scene: Scene) -> None:
        for element in scene.elements:
            large = isinstance(element, Pixels)
            key = (element, self._canvas)
            kept = self._images[large]
            if key not in kept:
                # PsychoPy never frees all of an ImageStim, so the one unused for longest gets the new picture.
                full = len(kept) == (1 if large else _KEPT_IMAGES)
                kept[key] = self._load(element, kept.popitem(last=False)[1] if full else None)
            kept.move_to_end(key)
            kept[key].draw()

    def _load(self, element: Element, image: Any) -> Any:
        sprite = element.sprite(self._canvas)
        width, height = self._canvas.size_px
        scale = 2 if self._window.useRetina else 1  # on a Retina screen "pix" means points
        if image is None:
            image = visual.ImageStim(self._window, interpolate=False, autoLog=False)
        image.image = sprite.image
        image.size = sprite.width / scale, sprite.height / scale
        image.pos = (
            (sprite.left + (sprite.width - width) / 2) / scale,
            ((height - sprite.height) / 2 - sprite.top) / scale,
        )
        return image

    def _focus(self, focused: bool) -> None:
        self._focused = focused
        self._window.mouseVisible = not focused
        if sys.platform == "win32":  # pyglet keeps a full screen on top, where it would hide whatever took the focus
            place = ctypes.c_void_p(_ON_TOP if focused else _NOT_ON_TOP)
            handle = ctypes.c_void_p(self._window.winHandle._hwnd)
            ctypes.windll.user32.SetWindowPos(handle, place, 0, 0, 0, 0, _ONLY_THE_ORDER)
            if not focused and (other := ctypes.windll.user32.GetForegroundWindow()):
                ctypes.windll.user32.SetWindowPos(handle, ctypes.c_void_p(other), 0, 0, 0, 0, _ONLY_THE_ORDER)

    def _on_key(self, symbol: int | None, _modifiers: int, down: bool) -> None:
        key = pyglet.window.key
        if self._unattended and symbol == key.ESCAPE and down:
            self._on_close()
        name = key.symbol_string(symbol).lower().lstrip("_") if symbol else ""
        self._typed.append(KeyEvent(name, self.now(), down))

    def _on_close(self) -> bool:
        self._closing = True
        return True  # handled, so pyglet leaves the window open
