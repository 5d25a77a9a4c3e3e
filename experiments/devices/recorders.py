"""Sending markers to a serial trigger box or over Lab Streaming Layer."""

import queue
import threading
from typing import Any

from ...stimuli.errors import UserError
from ...stimuli.markers import MarkerSettings
from .interface import Recorder

_LISTENER_WAIT_S = 10


def open_recorder(settings: MarkerSettings) -> Recorder:
    """Connect to the trigger box or stream that the study names."""
    recorder = {"none": Nobody, "serial": TriggerBox, "lsl": Stream}[settings.device](settings)
    if fault := recorder.fault():
        recorder.close()
        raise UserError(f'{fault} Or set device = "none" under [markers] in study.toml.', "settings")
    return recorder


class Nobody:
    """The recorder of a study that sends no markers."""

    def __init__(self, _settings: MarkerSettings | None = None) -> None:
        """Markers are off."""

    def send(self, code: int) -> None:
        """It goes nowhere."""

    def fault(self) -> str:
        return ""

    def close(self) -> None:
        """There is nothing to close."""


class TriggerBox:
    """One byte for each marker. A thread of its own writes it, so that a port which hangs cannot hold up a flash."""

    def __init__(self, settings: MarkerSettings) -> None:
        self._settings = settings
        self._port = None
        self._lost = False
        self._codes: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def send(self, code: int) -> None:
        self._codes.put(code)

    def fault(self) -> str:
        import serial

        if self._lost:  # told once even if it is back, since markers are missing
            self._lost = False
            return f"The trigger box on {self._settings.port} stopped taking markers."
        try:
            self._port = self._port or serial.Serial(self._settings.port, self._settings.baud, write_timeout=0.5)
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
        """A code that comes during another's pulse cuts that short, so that it is never late."""
        pulse_s = self._settings.pulse_ms / 1000
        pulsing = False
        while True:
            try:
                code = self._codes.get(timeout=pulse_s if pulsing else None)
            except queue.Empty:
                code = 0
            reset = [0] if pulsing else []
            self._write(bytes([*reset, code] if code else reset))
            if code is None:
                return
            pulsing = bool(code and pulse_s)

    def _write(self, content: bytes) -> None:
        if port := self._port:
            try:
                port.write(content)
            except OSError:
                self._port = None
                self._lost = True
                port.close()


class Stream:
    """A stream of type Markers, with one whole number for each. It counts as connected while something records it."""

    def __init__(self, settings: MarkerSettings) -> None:
        try:
            import pylsl
        except RuntimeError as error:
            raise UserError(f"Lab Streaming Layer did not load: {error}") from None
        info = pylsl.StreamInfo(settings.stream, "Markers", 1, pylsl.IRREGULAR_RATE, pylsl.cf_int32, settings.stream)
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
