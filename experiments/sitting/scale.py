"""Answering on a row of numbered boxes."""

import math
from collections.abc import Sequence

from ...stimuli.dial import Dial
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import Scene
from .stage import Answer, Stage


def rate(
    stage: Stage,
    question: str,
    item: str,
    labels: Sequence[str],
    place: tuple[int, int],
    can_go_back: bool,
    skippable: bool = False,
    seconds: float = 0,
) -> Answer | None:
    """Ask for a rating on numbered boxes, counted from 1. Returns None if a deadline of `seconds` passes.

    `place` is the item's number, and how many there are.
    """
    keys = stage.keymap
    words = stage.words
    aside = (keys.spare or keys.down) if skippable else ""
    back = (keys.spare or keys.up) if can_go_back else ""
    if back == aside:  # with four buttons, the right not to answer comes first
        back = ""
    dial = Dial(None, (1, len(labels)), keys.right, keys.left, typing=keys.can_type, aside=aside)
    hints = [words("entry.scale_typed" if dial.typing else "entry.scale", highest=len(labels))]
    if aside:
        hints.append(words("entry.skip", down=words.key(aside)))
    if back:
        hints.append(words("entry.previous", up=words.key(back)))
    counter = words("entry.counter", number=place[0], total=place[1])

    def draw(time: float) -> Scene:
        scene = pages.rating(question, item, labels, dial.number(time), "     ".join(hints), counter)
        if skippable:
            scene = pages.skip_option(scene, words("common.skip"), dial.set_aside)
        if dial.refused or (dial.text(time) and dial.number(time) is None):
            scene = pages.with_problem(scene, words("entry.refused", lowest=1, highest=len(labels)), y=0.025)
        return scene

    return stage.turn([dial], draw, seconds or math.inf, back)
