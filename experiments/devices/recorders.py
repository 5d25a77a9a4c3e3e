"""Sending markers to a serial trigger box or over Lab Streaming Layer."""

import contextlib
import platform
import queue
import threading
import time
from typing import Any

from ...stimuli.errors import UserError
from ...stimuli.markers import MarkerSettings
from .interface import Recorder

_LISTENER_WAIT_S = 10
# A pulse, and the gap after it, each last long enough for a recorder that takes 250 samples a second.
LEAST_S = 0.004
_OWN_PULSE_S = 0.008  # the pulse length of a box that resets itself
_LONGEST_WAY_S = 0.03  # the longest that `make_way` waits


def encoded(protocol: str, code: int) -> bytes:
    """The bytes that set a trigger box's lines to this code."""
    if protocol == "hex":
        return b"%02X" % code
    if protocol == "cedrus":
        return b"mh" + code.to_bytes(2, "little")
    return bytes([code])


def open_recorder(settings: MarkerSettings) -> Recorder:
    """Connect to the trigger box or stream that the study names."""
    if settings.device == "none":
        return Recorder()
    if (settings.device, settings.protocol, settings.pulse_ms) == ("serial", "hex", 0):
        raise UserError(
            'A "hex" box does not reset itself, so with pulse_ms = 0 a repeated code would be lost. Set pulse_ms = 10 '
            "under [markers] in study.toml.",
            "settings",
        )
    recorder = TriggerBox(settings) if settings.device == "serial" else Stream(settings)
    if fault := recorder.fault():
        recorder.close()
        raise UserError(f'{fault} Or set device = "none" under [markers] in study.toml.', "settings")
    return recorder


class TriggerBox(Recorder):
    """A serial box that gets a pulse for each marker. A thread writes them, so a hung port cannot delay a flash."""

    def __init__(self, settings: MarkerSettings) -> None:
        self._settings = settings
        self._port = None
        self._lost = False
        self._codes: queue.SimpleQueue[int | threading.Event | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def send(self, code: int) -> None:
        self._codes.put(code)

    def make_way(self) -> None:
        clear = threading.Event()
        self._codes.put(clear)
        clear.wait(_LONGEST_WAY_S)

    def fault(self) -> str:
        import serial

        if self._lost:  # reported once even if the box is back, since markers are missing
            self._lost = False
            return f"The trigger box on {self._settings.port} stopped taking markers."
        if self._port:
            return ""
        try:
            port = serial.Serial(self._settings.port, self._settings.baud, write_timeout=0.5)
            if self._settings.protocol == "cedrus":  # it keeps the last program's pulse length; with 0, we end each
                own_pulse_ms = 0 if self._settings.pulse_ms else round(1000 * _OWN_PULSE_S)
                port.write(b"mp" + own_pulse_ms.to_bytes(4, "little"))
            # The lines may be in any state, and a first code that matched it would be lost.
            port.write(b"RR" if self._settings.protocol == "hex" else encoded(self._settings.protocol, 0))
            time.sleep(_OWN_PULSE_S + LEAST_S)
            self._port = port
        except (OSError, ValueError) as error:
            return (
                f"The trigger box on {self._settings.port} cannot be opened ({error}). Plug it in, and check the port."
            )
        return ""

    def close(self) -> None:
        self._codes.put(None)
        self._writer.join(timeout=2)
        if self._port:
            self._port.close()

    def _write_all(self) -> None:
        """Write each queued code as a pulse. The next item cuts it short, but pulse and gap each last `LEAST_S`."""
        pulse_s = self._settings.pulse_ms / 1000
        item = self._codes.get()
        while item is not None:
            if isinstance(item, threading.Event):
                item.set()
                item = self._codes.get()
                continue
            self._write(item)
            time.sleep(LEAST_S if pulse_s else _OWN_PULSE_S)
            following = []
            with contextlib.suppress(queue.Empty):
                following.append(self._codes.get(timeout=max(pulse_s - LEAST_S, 0)))
            if pulse_s:
                self._write(0)
            time.sleep(LEAST_S)
            item = following[0] if following else self._codes.get()

    def _write(self, code: int) -> None:
        if port := self._port:
            try:
                port.write(encoded(self._settings.protocol, code))
            except OSError:
                self._port = None
                self._lost = True
                port.close()


class Stream(Recorder):
    """An LSL stream of type Markers, with one integer a marker. It counts as connected while something records it."""

    def __init__(self, settings: MarkerSettings) -> None:
        try:
            import pylsl
        except RuntimeError as error:
            raise UserError(f"Lab Streaming Layer did not load: {error}") from None
        # A recorder that loses a stream goes on with any other of the same source ID, so each booth needs its own.
        source_id = f"{settings.stream}@{platform.node()}"
        info = pylsl.StreamInfo(settings.stream, "Markers", 1, pylsl.IRREGULAR_RATE, pylsl.cf_int32, source_id)
        self._name = settings.stream
        self._outlet: Any = pylsl.StreamOutlet(info)
        self._outlet.wait_for_consumers(_LISTENER_WAIT_S)

    def send(self, code: int) -> None:
        self._outlet.push_sample([code])

    def fault(self) -> str:
        if self._outlet.have_consumers():
            return ""
        return f"Nothing is recording the LSL stream '{self._name}'. Start the recorder, with that stream required."

    def close(self) -> None:
        del self._outlet
