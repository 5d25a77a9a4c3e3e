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
    """By their names among the study's texts."""

    pages: str
    question: str  # which shows that they were understood


class Script(ABC):
    """A task's procedure, with what comes before and after it. Shared code never asks which task it has."""

    label: ClassVar[str]  # for the launcher, where it must not give away the purpose
    codes: ClassVar[Mapping[str, int]]  # of its markers

    @abstractmethod
    def present(self, run: Run) -> None:
        """Take the person through the task, from wherever their run stands."""

    @abstractmethod
    def debriefing(self, study: Study) -> DebriefingTexts:
        """What the person is told about this task afterwards."""

    @abstractmethod
    def answerer(self, setup: SimulationSetup, person: SimulatedPeople) -> Answerer:
        """A simulated person at this task's own screens."""

    def display_needs(self, study: Study) -> DisplayNeeds | None:
        """What the task asks of a calibrated display. None if any screen will do."""
        return None

    def before_debriefing(self, run: Run, study: Study) -> None:
        """Ask whatever must be asked while the person does not yet know the purpose."""
        return

    def settle(self, recording: Recording) -> None:
        """For a task that pays: put the amount into the record, from the rows so far."""
        return

    def show_payment(self, run: Run) -> None:
        """For a task that pays: show the person how the amount came about."""
        return
