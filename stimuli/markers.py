"""Markers for an EEG amplifier, eye tracker or other recorder: their settings, and the code of each moment."""

from typing import Literal, Self

from pydantic import Field, model_validator

from .basics import Settings, Word


class MarkerSettings(Settings):
    """[markers] in study.toml."""

    device: Word[Literal["none", "serial", "lsl"]] = Field(
        default="none", description='"serial" for a trigger box, "lsl" for Lab Streaming Layer, or "none".'
    )
    port: str = Field(default="", description='The trigger box\'s port, as "COM3" or "/dev/ttyUSB0".')
    protocol: Word[Literal["byte", "hex", "cedrus"]] = Field(
        default="byte",
        description='"byte" for Brain Products and BioSemi, "hex" for the Black Box Toolkit and BIOPAC USB TTL,\n'
        '"cedrus" for a StimTracker.',
    )
    baud: int = Field(default=115_200, ge=300, description="Its speed.")
    pulse_ms: float = Field(
        default=10.0,
        ge=0,
        le=50,
        description="A 0 follows each code after this time, or at least 4; 0 if the box resets itself.",
    )
    stream: str = Field(default="valencelab", min_length=1, description="The name of the LSL stream.")

    @model_validator(mode="after")
    def _a_box_has_a_port(self) -> Self:
        if self.device == "serial" and not self.port:
            raise ValueError('device = "serial" needs a port')
        return self


# The marker codes of the screens that every task has. Each task's scenes.py has the codes of its own.
SHARED_CODES = {"session": 1, "page": 2, "blank": 3, "too slow": 4, "menu": 5, "lost focus": 5}
SHARED_CODES |= {"options": 6, "rating": 6, "grid": 6, "answer": 9}
