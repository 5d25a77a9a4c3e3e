"""Recording a photodiode on the sound card's input."""

from typing import Any

import numpy as np

from ...stimuli.basics import Array
from ...stimuli.errors import UserError

_OTHERWISE = "Or record with another program during `timing --sensor-patch`, and add the file with --trace."


class SoundInput:
    """The system's default input. It records from the moment that it is made."""

    def __init__(self) -> None:
        try:
            import sounddevice
        except OSError:
            raise UserError(
                f"Recording a photodiode needs PortAudio: on Debian or Ubuntu, install libportaudio2. {_OTHERWISE}"
            ) from None
        self._blocks: list[Array] = []
        self._lost_samples = False
        try:
            device: Any = sounddevice.query_devices(kind="input")
            self.name = device["name"]
            channels = min(device["max_input_channels"], 2)
            self._stream = sounddevice.InputStream(
                channels=channels, dtype="int16", latency="high", callback=self._keep
            )
            self._stream.start()
        except (sounddevice.PortAudioError, ValueError) as error:
            raise UserError(
                f"No sound input can be opened ({error}). Plug the photodiode in, make that the system's default "
                f"input, and allow the terminal to use the microphone. {_OTHERWISE}"
            ) from None

    def _keep(self, block: Array, _frames: int, _time: object, status: Any) -> None:
        self._lost_samples |= bool(status.input_overflow and self._blocks)
        self._blocks.append(block.copy())

    def start_afresh(self) -> None:
        """Forget what has been recorded, and any samples that were lost while the window opened."""
        self._blocks = []
        self._lost_samples = False

    def recording(self) -> tuple[float, Array]:
        """The sampling rate, and the recording so far as samples x channels."""
        if self._lost_samples or not self._blocks:
            raise UserError(
                f"The sound card lost samples, so durations would be wrong. Close other programs, and try again. "
                f"{_OTHERWISE}"
            )
        return float(self._stream.samplerate), np.concatenate(self._blocks)

    def close(self) -> None:
        self._stream.close()
