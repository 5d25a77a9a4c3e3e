"""The mood measures: the Affect Grid (Russell et al. 1989) and a list of rated words, by default the PANAS."""

from pydantic import Field

from .basics import Settings

GRID_SIZE, RATINGS = 9, 5
GRID_SCALES = ("valence", "activation")
POINTS = {"start": "At the start", "after_1": "After session 1", "after_3": "After session 3"}


class MoodDesign(Settings):
    affect_grid: bool = Field(
        default=True,
        description="The 9 x 9 Affect Grid (Russell, Weiss & Mendelsohn 1989), at the start of the judgement\n"
        "task and after sessions 1 and 3. Check the terms of use of both instruments for your study.",
    )
    items: str = Field(
        default="panas",
        description='Words rated from 1 to 5 at the same points: "panas" (Watson, Clark & Tellegen 1988; English\n'
        'only), "none", or a CSV file of your own with the columns item, scale and, if needed, reverse.',
    )


class MoodItem(Settings):
    text: str
    scale: str
    reverse: bool = False

    def score(self, rating: int) -> int:
        return RATINGS + 1 - rating if self.reverse else rating
