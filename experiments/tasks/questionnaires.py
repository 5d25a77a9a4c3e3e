"""The mood measures and the funnel questions. Each answer is saved at once, and none is asked twice."""

from functools import partial

from ...analysis.formats.records import FunnelAnswer, MoodAnswer
from ...stimuli.keys import Dial
from ...stimuli.mood import GRID_SCALES, GRID_SIZE, RATINGS
from ...stimuli.scenes import pages
from .run import Run

# From open to pointed, so that a later question cannot prompt the answer to an earlier one.
_FUNNEL, _TELLING = ("purpose", "odd", "believable", "invented"), ("purpose", "invented")
_GRID = "affect_grid"


def mood(run: Run, point: str) -> None:
    stage, keys, words, answers = run.stage, run.study.keys, run.words, run.record.mood
    given = {answer.item for answer in answers if answer.point == point}

    def keep(scale: str, item: str, response: int, score: int, time: float) -> None:
        rt = round(time - stage.onset, 4)
        answers.append(MoodAnswer(point=point, scale=scale, item=item, response=response, score=score, rt=rt))

    if run.study.mood.affect_grid and _GRID not in given:
        stage.read(words("mood.grid_intro"))
        dials = [
            Dial((GRID_SIZE + 1) // 2, 1, GRID_SIZE, *pair) for pair in ((keys.right, keys.left), (keys.up, keys.down))
        ]
        place = stage.turn(dials, partial(pages.affect_grid, words))
        assert place, "the grid has no deadline"
        for scale, response in zip(GRID_SCALES, place.value, strict=True):
            keep(scale, _GRID, response, response, place.time)
        run.save()

    if items := [item for item in run.record.materials.mood_items if item.text not in given]:
        stage.read(words("mood.items_intro", count=len(items)))
    for item in items:
        rating = stage.choose(
            partial(pages.rating, words, item.text), RATINGS, keys.left, keys.right, first=RATINGS // 2
        )
        keep(item.scale, item.text, rating.value + 1, item.score(rating.value + 1), rating.time)
        run.save()


def funnel(run: Run) -> None:
    if left := [name for name in _FUNNEL if name not in {answer.question for answer in run.record.funnel}]:
        run.stage.read(run.words("funnel.intro"))
    for name in left:
        question, *options = run.words.each(f"funnel.{name}")
        chosen = run.stage.option(question, options)
        suspicious = name in _TELLING and chosen == len(options) - 1
        run.record.funnel.append(FunnelAnswer(question=name, answer=options[chosen], suspicious=suspicious))
        run.save()
