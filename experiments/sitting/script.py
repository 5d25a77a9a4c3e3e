"""What a task brings to a sitting."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from ...analysis.simulation import SimulatedPeople, SimulationSetup
from ...stimuli.study import Study
from ..study.recording import Recording
from .autopilot import Answerer
from .display_check import DisplayNeeds
from .run import Run


class DebriefingTexts(NamedTuple):
    """The names, among the study's texts, of a debriefing's pages and its comprehension question."""

    pages: str
    question: str


class Script(ABC):
    """A task's procedure, with what comes before and after it. Shared code never asks which task it has."""

    label: ClassVar[str]  # for the launcher, where it must not give away the purpose
    codes: ClassVar[Mapping[str, int]]  # the task's marker codes, by kind of scene or answer

    @abstractmethod
    def present(self, run: Run) -> None:
        """Take the person through the task, from wherever their run stands."""

    @abstractmethod
    def debriefing(self, study: Study) -> DebriefingTexts:
        """The names of the texts that debrief the person about this task."""

    @abstractmethod
    def answerer(self, setup: SimulationSetup, person: SimulatedPeople) -> Answerer:
        """The function that answers this task's own screens for a simulated person."""

    def display_needs(self, study: Study) -> DisplayNeeds | None:
        """What the task asks of a calibrated display. None if any screen will do."""
        return None

    def before_debriefing(self, run: Run, study: Study) -> None:
        """Ask whatever must be asked while the person does not yet know the purpose."""
        return

    def settle(self, recording: Recording) -> None:
        """Put the payment for the trials so far into the record, if the task pays."""
        return

    def show_payment(self, run: Run) -> None:
        """Show the person how their payment came about, if the task pays."""
        return
