"""A study's own questions, which the trials of either task can ask."""

from pydantic import Field

from .basics import Many, Settings

LONGEST_QUESTION = 300


class TrialQuestion(Settings):
    """[questions.NAME] in study.toml: a rating on a row of boxes."""

    text: str = Field(min_length=1, max_length=LONGEST_QUESTION)
    ends: Many[str] = Field(min_length=2, max_length=2)  # the labels of the lowest and the highest answer
    points: int = Field(default=6, ge=2, le=11)

    @property
    def labels(self) -> list[str]:
        """The label of each box. Only those at the two ends have text."""
        return [self.ends[0], *[""] * (self.points - 2), self.ends[1]]
