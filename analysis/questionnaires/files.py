"""Reading a study's questionnaires."""

from pathlib import Path

from ...stimuli import questionnaires
from ...stimuli.errors import UserError
from ...stimuli.questionnaires.design import GRID_SCALES, LONGEST_ITEM, MOOD, Item, Questionnaire, normalise
from ...stimuli.study import Study
from ...stimuli.wording import Wording
from ..formats.files import read_toml, validate, without_conflict
from ..formats.tables import read_table
from ..store.format1 import rated_from_1
from ..store.settings import FILE_NAME

PANAS = Path(questionnaires.__file__).with_name("panas.toml")


def read_questionnaires(folder: Path, study: Study, texts: Wording, with_mood: bool) -> dict[str, Questionnaire]:
    """The study's questionnaires by name. `with_mood` adds the items of [mood]."""
    by_name = {}
    if with_mood and study.mood.items.lower() != "none":
        by_name[MOOD] = _mood_items(folder, study, texts)
        if {normalise(item.scale) for item in by_name[MOOD].items} & set(GRID_SCALES):
            raise UserError(f"{study.mood.items}: valence and activation are the Affect Grid's. Rename your scale.")
    for name, asking in study.questionnaires.items():
        if never := [point for point in asking.when if point not in study.points]:
            raise UserError(
                f"{folder / FILE_NAME}: {name} would never be asked, since this study has no '{never[0]}'. Set its "
                f"`when` to one of: {', '.join(study.points)}.",
                "settings",
            )
        by_name[name] = _read(folder, study, asking.file)
        for number, score in asking.alert.items():
            if not (number.isdecimal() and 1 <= int(number) <= len(by_name[name].items)):
                raise UserError(
                    f"{folder / FILE_NAME}: the alert of {name} names item {number}, which it lacks.", "settings"
                )
            if score > max(by_name[name].options.values()):
                raise UserError(
                    f"{folder / FILE_NAME}: no answer to {name} reaches the alert's score of {score:g}.", "settings"
                )
    return by_name


def _read(folder: Path, study: Study, source: str) -> Questionnaire:
    if source.lower() == "panas" and study.language != "en":
        raise UserError(
            f"{folder / FILE_NAME}: the PANAS comes in English only. Name a file with a validated translation in its "
            'place, or set mood.items to "none".',
            "settings",
        )
    path = PANAS if source.lower() == "panas" else folder / source
    content = read_toml(without_conflict(path))
    if isinstance(content.get("items"), list):  # an item with nothing but its text can be just that
        content["items"] = [{"text": item} if isinstance(item, str) else item for item in content["items"]]
    return validate(content, Questionnaire, path)


def _mood_items(folder: Path, study: Study, texts: Wording) -> Questionnaire:
    """The mood questionnaire. The PANAS and a list of words take their wording from the study's texts."""
    source = study.mood.items
    if source.lower().endswith(".toml"):
        return _read(folder, study, source)
    if source.lower() == "panas":
        items = _read(folder, study, source).items
    else:
        table = read_table(without_conflict(folder / source), ("item", "scale", "reverse"), typed_list=True)
        words = table.items("item", LONGEST_ITEM)
        scales = table.words("scale")
        table.require(["scale"])
        table.refuse(scales == "", "scale", "but must name a scale")
        rows = zip(words, scales, table.switches("reverse"), strict=True)
        items = tuple(Item(text=text, scale=scale, reverse=bool(reverse)) for text, scale, reverse in rows)
    return Questionnaire(
        instructions=texts.written("mood.items_intro")[0],
        question=texts.written("mood.ask_item")[0],
        options=rated_from_1(texts.written("mood.ratings")),
        items=items,
    )
