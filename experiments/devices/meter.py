"""A colorimeter, through ArgyllCMS's program spotread. That is run, and never bundled: it has a licence of its own."""

import contextlib
import os
import queue
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

SILENT_AFTER_S = 30.0  # it takes about 4 s to start, and up to 3 s for a reading
_READY = "any other key to take a reading:"
_RESULT = re.compile(r"Result is XYZ: *\S+ +([-\d.]+)")
_WHICH_KEY = re.compile(r",? *(and then )?hit (any key|esc).*", re.IGNORECASE)


class MeterFailed(Exception):
    """The colorimeter gave no reading. The message has the cause and the remedy."""


@dataclass(frozen=True)
class Reply:
    luminance: float | None  # in cd/m², if a reading was taken
    request: str  # what the meter wants done first, in its own words; empty if it is ready to read


class Meter:
    """A running spotread. It must not probe `avoid_port`, whose trigger box would take the probes for markers."""

    def __init__(self, command: Sequence[str], avoid_port: str = "") -> None:
        environment = os.environ | {"ARGYLL_NOT_INTERACTIVE": "1"}
        if avoid_port:
            environment["ARGYLL_EXCLUDE_SERIAL_SCAN"] = _as_spotread_spells(avoid_port)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        flags = subprocess.CREATE_NO_WINDOW if sys.platform == "win32" else 0  # a console would take the focus
        try:
            self._process = subprocess.Popen([*command, "-e", "-x"], 0, env=environment, creationflags=flags, **pipes)  # type: ignore
        except OSError as error:
            raise MeterFailed(f"spotread did not start ({error}). Install ArgyllCMS again.") from None
        self._pieces: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._said = ""
        self._asked = time.monotonic()
        threading.Thread(target=self._listen, daemon=True).start()

    def go_on(self) -> None:
        """Take a reading, or tell the meter that its request is met."""
        self._send(b" \n")
        self._asked = time.monotonic()

    def reply(self, wait_s: float) -> Reply | None:
        """The meter's next reply, or None if it is still busy after `wait_s`."""
        try:
            piece = self._pieces.get(timeout=wait_s)
        except queue.Empty:
            if time.monotonic() - self._asked > SILENT_AFTER_S:
                raise MeterFailed("The meter does not answer. Unplug it, and plug it in again.") from None
            return None
        self._said += piece.decode(errors="replace")
        said = " ".join(self._said.split())
        if not piece:
            raise MeterFailed(
                f"The meter cannot be reached ({said[-200:] or 'spotread stopped'}). Plug it in, and close any other "
                "program that uses it."
            )
        last_line = self._said.rstrip().rpartition("\n")[2]
        if not (last_line.endswith(":") and re.search("key|Esc", last_line)) or not self._pieces.empty():
            return None
        self._said = ""
        result = _RESULT.search(said)
        if result:
            return Reply(max(float(result[1]), 0), "")
        failure = re.search(r"Spot read failed.*?(\.|(?= Place instrument)|$)", said)
        if said.endswith(_READY):
            return Reply(None, failure[0][:200] if failure else "")
        # Its advice on which key to hit would not be true of our window.
        return Reply(None, _WHICH_KEY.sub("", said)[-400:] or said)

    def close(self) -> None:
        """Quit spotread. It asks for confirmation, and reads the second q only after that question."""
        self._asked = time.monotonic()
        self._send(b"q\n")
        latest = time.monotonic() + 1
        with contextlib.suppress(MeterFailed):
            while time.monotonic() < latest and not self.reply(0.05):
                pass
        self._send(b"q\n")
        try:
            self._process.wait(1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _send(self, keys: bytes) -> None:
        """Type keys to spotread. A failure is ignored here, since `reply` reports that the program has ended."""
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.write(keys)

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as output:
            while piece := output.read(4096):
                self._pieces.put(piece)
        self._pieces.put(b"")


def _as_spotread_spells(port: str) -> str:
    """The port's name in the form that spotread matches exactly: COM3, /dev/ttyUSB0 or /dev/cu.NAME."""
    if match := re.search(r"\bCOM\d+$", port.upper()):
        return match[0]
    return os.path.realpath(port).replace("/dev/tty.", "/dev/cu.")
