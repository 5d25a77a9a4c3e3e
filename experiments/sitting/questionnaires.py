"""Asking questionnaires and the Affect Grid. Each answer is saved at once, and none is asked twice without a cause."""

from functools import partial

from ...analysis.store.records import ItemAnswer, RunRecord
from ...stimuli.keys import Dial
from ...stimuli.questionnaires.design import GRID, GRID_SCALES, GRID_SIZE, MOOD, MOOD_POINTS, Item, Questionnaire
from ...stimuli.questionnaires.scenes import affect_grid
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Scene
from .run import Run
from .stage import Answer


def ask_at(run: Run, point: str) -> None:
    """Whatever the study asks at this point. "visit" is asked in the first task of each visit."""
    materials = run.record.materials.questionnaires
    if point in MOOD_POINTS and run.study.mood.affect_grid:
        _grid(run, point)
    names = [MOOD] if point in MOOD_POINTS and MOOD in materials else []
    names += [name for name, asking in run.study.questionnaires.items() if point in asking.when]
    for name in names:
        elsewhere = [other for other in run.others if other.visit == run.record.visit and point == "visit"]
        if not any(len(_given(other, name, point)) >= len(materials[name].items) for other in elsewhere):
            _ask(run, name, point, materials[name])


def _ask(run: Run, name: str, point: str, questionnaire: Questionnaire) -> None:
    introduced = False
    while True:
        given = _given(run.record, name, point)
        left = [item for item in questionnaire.items if item.text not in {answer.item for answer in given}]
        stretches = {answer.stretch or 0 for answer in given} | ({run.stretch()} if left else set())
        if len(stretches) > 1:  # a score must describe one moment
            for answer in given:
                answer.abandoned = True
            introduced = False
        elif not left:
            return
        elif not introduced:
            run.stage.read(run.words.fill(questionnaire.instructions, count=len(left)))
            introduced = True
        else:
            item = left[0]
            chosen = _item(run, questionnaire, item)
            if chosen.value == len(questionnaire.options):  # skipped
                values = {"response": None, "score": None}
            else:
                values = {"response": chosen.value + 1, "score": questionnaire.score(item, chosen.value)}
            _keep(run, chosen.time, questionnaire=name, point=point, scale=item.scale, item=item.text, **values)
            run.save()


def _item(run: Run, questionnaire: Questionnaire, item: Item) -> Answer[int]:
    words = run.words
    keys = run.study.keys
    labels = [label.strip() for label in questionnaire.options]

    def draw(chosen: int | None) -> Scene:
        hint = words("common.rating_or_skip_hint" if questionnaire.skippable else "mood.item_hint")
        scene = pages.rating(words.fill(questionnaire.question), item.text, labels, hint, chosen)
        if questionnaire.skippable:
            return pages.skip_option(scene, words("common.skip"), chosen == len(labels))
        return scene

    aside = keys.down if questionnaire.skippable else ""
    return run.stage.choose(draw, len(labels), (keys.left, keys.right), first=(len(labels) - 1) // 2, aside=aside)


def _grid(run: Run, point: str) -> None:
    if any((answer.point, answer.item) == (point, GRID) for answer in run.record.answers):
        return
    keys = run.study.keys
    run.stage.read(run.words("mood.grid_intro"))
    middle = (GRID_SIZE + 1) // 2
    valence = Dial(middle, (1, GRID_SIZE), keys.right, keys.left)
    activation = Dial(middle, (1, GRID_SIZE), keys.up, keys.down)
    place = run.stage.turn([valence, activation], partial(affect_grid, run.words))
    assert place, "the grid has no deadline"
    for scale, response in zip(GRID_SCALES, place.value, strict=True):
        _keep(
            run, place.time, questionnaire=MOOD, point=point, scale=scale, item=GRID, response=response, score=response
        )
    run.save()


def _keep(run: Run, time: float, **answer: object) -> None:
    timing = {"rt": round(time - run.stage.onset, 4), "stretch": run.stretch()}
    run.record.answers.append(ItemAnswer.model_validate(answer | timing))


def _given(record: RunRecord, name: str, point: str) -> list[ItemAnswer]:
    theirs = (answer for answer in record.answers if (answer.questionnaire, answer.point) == (name, point))
    return [answer for answer in theirs if answer.item != GRID and not answer.abandoned]
