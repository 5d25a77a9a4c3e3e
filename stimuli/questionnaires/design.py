"""A questionnaire as its file gives it, when a study asks it, and the second paper's mood measures."""

import re
from typing import Self

from pydantic import Field, model_validator

from ..basics import Many, Settings, Word

GRID = "affect_grid"
GRID_SIZE = 9
GRID_SCALES = ("valence", "activation")
MOOD = "mood"  # the name under which the words of [mood] are kept
MOOD_POINTS = {"start": "At the start", "after_1": "After session 1", "after_3": "After session 3"}
LONGEST_ITEM = 300


def normalise(words: str) -> str:
    """Normalise a name for comparison, ignoring letter case, spaces, hyphens and a final full stop."""
    return "_".join(re.split(r"[\s_-]+", words.casefold().strip().rstrip(".")))


class MoodDesign(Settings):
    """[mood] in study.toml."""

    incidental = ("items",)  # the items themselves are compared, not their file's name

    affect_grid: bool = Field(
        default=True,
        description="The 9 x 9 Affect Grid (Russell, Weiss & Mendelsohn 1989), at the start of the judgement\n"
        "task and after sessions 1 and 3. Check the terms of use of both instruments for your study.",
    )
    items: str = Field(
        default="panas",
        description='Asked at the same points: "panas" (Watson, Clark & Tellegen 1988; English only), "none", a\n'
        "questionnaire's file, or a CSV file of words with the columns item, scale and, if needed, reverse.",
    )


class QuestionnaireEntry(Settings):
    """A [questionnaires] entry. `alert` maps an item's number (from 1) to the least score that raises an alert."""

    file: str
    when: Many[Word[str]] = Field(default=("visit",), min_length=1)
    alert: dict[str, float] = Field({})


class Item(Settings):
    text: str = Field(min_length=1, max_length=LONGEST_ITEM)
    scale: str = Field(default="total", pattern=r"\S")
    reverse: bool = False


class Questionnaire(Settings):
    """Items that share one set of options, as its file gives them."""

    instructions: str = Field(max_length=1500)
    question: str = Field(default="", max_length=LONGEST_ITEM)
    options: dict[str, float] = Field(min_length=2, max_length=11)  # each with its score
    items: Many[Item] = Field(min_length=1, max_length=500)
    skippable: bool = True

    @model_validator(mode="after")
    def _items_differ(self) -> Self:
        texts = [item.text.casefold() for item in self.items]
        if doubled := [text for text in texts if texts.count(text) > 1]:
            raise ValueError(f"the item '{doubled[0]}' is doubled. Remove or reword one")
        return self

    @property
    def scales(self) -> dict[str, str]:
        """Each item's scale, by its text. Spellings of one scale that differ in case or spaces all become the first."""
        first: dict[str, str] = {}
        return {item.text: first.setdefault(normalise(item.scale), " ".join(item.scale.split())) for item in self.items}

    def score(self, item: Item, option: int) -> float:
        """An item's score for this option, which counts from 0. A reverse-keyed item's score is reversed."""
        scores = list(self.options.values())
        return max(scores) + min(scores) - scores[option] if item.reverse else scores[option]
