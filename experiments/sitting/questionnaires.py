"""Asking questionnaires and the Affect Grid. Each answer is saved at once, and none is asked twice without a cause."""

from functools import partial

from ...analysis.store.records import ItemAnswer, RunRecord
from ...stimuli.dial import Dial
from ...stimuli.questionnaires.design import GRID, GRID_SCALES, GRID_SIZE, MOOD, MOOD_POINTS, Item, Questionnaire
from ...stimuli.questionnaires.scenes import affect_grid
from ...stimuli.scenes.elements import Scene
from .run import Run
from .scale import rate


def ask_at(run: Run, point: str) -> None:
    """Ask the questionnaires that are due at this point. Those of "visit" are asked in each visit's first task."""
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
            _item(run, name, point, left[0], given)


def _item(run: Run, name: str, point: str, item: Item, given: list[ItemAnswer]) -> None:
    """Ask one item, or take back the last of the answers that were `given`."""
    questionnaire = run.record.materials.questionnaires[name]
    question = run.words.fill(questionnaire.question)
    labels = [label.strip() for label in questionnaire.options]
    place = len(given) + 1, len(questionnaire.items)
    answer = rate(run.stage, question, item.text, labels, place, bool(given), questionnaire.skippable)
    assert answer, "it has no deadline"
    if answer.went_back:
        given[-1].abandoned = True
    else:
        response = answer.whole[0] if answer.whole else None
        values = {"response": response, "score": response and questionnaire.score(item, response - 1)}
        rt = answer.time - run.stage.onset
        _keep(run, rt, questionnaire=name, point=point, scale=item.scale, item=item.text, **values)
    run.save()


def _grid(run: Run, point: str) -> None:
    if any((answer.point, answer.item) == (point, GRID) for answer in run.record.answers):
        return
    keys = run.study.keys
    run.stage.read(run.words("mood.grid_intro"))
    middle = (GRID_SIZE + 1) // 2
    valence = Dial(middle, (1, GRID_SIZE), keys.right, keys.left)
    activation = Dial(middle, (1, GRID_SIZE), keys.up, keys.down)
    turns = {"mood.grid_hint": [valence, activation]}
    if keys.one_pair:
        turns = {"mood.grid_across": [valence], "mood.grid_upwards": [activation]}

    def draw(hint: str, time: float) -> Scene:
        return affect_grid(run.words, hint, int(valence.text(time)), int(activation.text(time)))

    responses: list[int] = []
    rt = 0.0
    for hint, dials in turns.items():
        answer = run.stage.ask(dials, partial(draw, hint))
        for dial in dials:
            dial.let_go(answer.time)
        responses += answer.whole
        rt += answer.time - run.stage.onset
    for scale, response in zip(GRID_SCALES, responses, strict=True):
        _keep(run, rt, questionnaire=MOOD, point=point, scale=scale, item=GRID, response=response, score=response)
    run.save()


def _keep(run: Run, rt: float, **answer: object) -> None:
    timing = {"rt": round(rt, 4), "stretch": run.stretch()}
    run.record.answers.append(ItemAnswer.model_validate(answer | timing))


def _given(record: RunRecord, name: str, point: str) -> list[ItemAnswer]:
    theirs = (answer for answer in record.answers if (answer.questionnaire, answer.point) == (name, point))
    return [answer for answer in theirs if answer.item != GRID and not answer.abandoned]
