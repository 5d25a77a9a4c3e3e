"""A run's texts, lists and questionnaires: ours, with the study's own in their place. Checked before a window opens."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from ...stimuli.assignment import Cell
from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.study import Materials, Study, placeholders
from ...stimuli.tasks import Task
from ...stimuli.wording import PLACEHOLDER, Wording, shipped_texts
from ..formats.columns import FITTED, names
from ..formats.files import flatten, read_toml, without_conflict
from ..questionnaires.files import read_questionnaires
from ..store.records import RunRecord
from ..store.settings import FILE_NAME
from .tasks import TASKS

Texts = dict[str, str | list[str]]
_LONGEST_PAGE = 1500  # characters that stay readable at 1024 x 768
# Texts that may have any number of pages, by the last part of their names.
_PAGED = ("instructions", "debriefing", "welcome", "sides", "choices", "stakes", "pay", "summary")
_PAGED += ("instructions_mixed", "instructions_classic", "debriefing_fixed")
_RENEWED = re.compile(r"^entry\.|^experimenter\.|debriefing")  # updated even where a study keeps its wording
_DROPPED = ("mood.item_hint", "common.rating_or_skip_hint")  # obsolete, but a study may still have them
_PLAIN = ("left", "right", "decimal_mark")  # these fill other texts, so cannot be filled themselves


def read_materials(folder: Path, study: Study, task: Task, visit: int, earlier: Sequence[RunRecord] = ()) -> Materials:
    """The texts, questionnaires and lists for one task and visit. `earlier` are the study's real runs."""
    _check_names_of_questions(folder, study, task)
    texts = read_texts(folder, study, earlier)
    with_mood = "mood" in study.design(task).also_uses
    return Materials(
        texts=texts,
        questionnaires=read_questionnaires(folder, study, Wording(texts), with_mood),
        **TASKS[task].materials(folder, study, visit, [run for run in earlier if run.task == task]),
    )


def _check_names_of_questions(folder: Path, study: Study, task: Task) -> None:
    """Refuse a study's question whose name cannot be a column, or whose columns would clash with others."""
    columns = [*names(TASKS[task].columns_in(study)), *names(TASKS[task].derived_columns), FITTED.name, "file", "row"]
    for name in study.questions_in(task):
        clashes = any(columns.count(name + ending) > 1 for ending in ("", "_onset", "_rt"))
        if clashes or not re.fullmatch(r"[^\W\d_]\w{0,39}", name) or name.endswith("_ms"):
            raise UserError(
                f"{folder / FILE_NAME}: a question cannot be called '{name}', since its answers go into a column of "
                "that name. Use up to 40 letters, digits and _, and a name that no column of the task has.",
                "settings",
            )


def needed_texts(study: Study) -> list[str]:
    """The names of the texts that this study's participants may be shown."""
    has_own = {
        "demo": False,
        "belief_designs": study.belief.passes or study.belief.wording,
        "judgement_designs": set(study.judgement.feedback) != {"practice", "2"},
    }
    return [name for name in shipped("en") if has_own.get(name.partition(".")[0], True)]


def wording(texts: Texts, study: Study, cell: Cell | None = None) -> Wording:
    """The texts as someone in this cell reads them. A run begun under an earlier release gets newer texts from ours."""
    plain = Wording(shipped("en") | shipped(study.language) | texts)
    return Wording(plain.entries, placeholders(study, plain, cell or study.cells[0]))


@cache
def shipped(language: str) -> Texts:
    """Our own texts in a language, by their dotted names. Empty if we have none."""
    return {name: text for path in shipped_texts(language) for name, text in flatten(read_toml(path)).items()}


def read_texts(folder: Path, study: Study, earlier: Sequence[RunRecord] = ()) -> Texts:
    """Our texts in the study's language, with its own in their place.

    A study with `earlier` runs keeps the wording that they had, and is not held up by a text that it never needed.
    """
    english = shipped("en")
    own = folder / "texts" / study.language / "screens.toml"
    texts = dict(shipped(study.language))
    if not texts and not own.is_file():
        raise UserError(
            f"{folder / FILE_NAME}: language '{study.language}' needs {own}. We ship en and de.", "settings"
        )
    if alike := [run for run in earlier if run.settings.language == study.language]:
        renewed = {name: text for name, text in texts.items() if _RENEWED.search(name)}
        texts = alike[0].materials.texts | renewed
    common = set(wording(english, study).values)
    edited = flatten(read_toml(without_conflict(own, numbered=True))) if own.is_file() else {}
    for name, entry in edited.items():
        if name in _DROPPED:
            continue
        if name not in english and not name.startswith("key."):
            raise UserError(f"{own}: there is no text '{name}'. {did_you_mean(name, english)[:200]}")
        plain = name.startswith("key.") or name.rpartition(".")[2] in _PLAIN
        _check_text(f"{own}: {name}", name, entry, english.get(name, ""), set() if plain else common)
        texts[name] = entry
    if not earlier and (absent := [name for name in needed_texts(study) if name not in texts]):
        raise UserError(
            f"{own} lacks the text '{absent[0]}' and {len(absent) - 1} more. Translate every one: `valencelab texts` "
            "writes the English ones beside it."
        )
    return texts


def _check_text(place: str, name: str, entry: object, model: str | list[str], common: set[str]) -> None:
    """Refuse a study's text that differs in shape from our `model`, is too long or has an unknown placeholder."""
    pages = entry if isinstance(entry, list) else [entry]
    if not pages or not all(isinstance(page, str) for page in pages):
        raise UserError(f'{place} must be a text in "quotes", or a list of them.')
    if name.rpartition(".")[2] not in _PAGED:
        if isinstance(model, str) and len(pages) > 1:
            raise UserError(f"{place} must be one text, not a list.")
        if isinstance(model, list) and (name.startswith("funnel.") or ".check_" in name):
            if not 3 <= len(pages) <= 9:
                raise UserError(f"{place} must be a list of a question and 2 to 8 options.")
        elif isinstance(model, list) and len(pages) != len(model):
            raise UserError(f"{place} must be a list of {len(model)} texts.")
    allowed = common | set(PLACEHOLDER.findall(str(model)))
    for page in map(str, pages):
        if len(page) > _LONGEST_PAGE:
            raise UserError(
                f"{place} has a page of over {_LONGEST_PAGE} characters. Shorten it or split it into a list."
            )
        if unknown := sorted(set(PLACEHOLDER.findall(page)) - allowed):
            raise UserError(
                f"{place}: {{{unknown[0]}}} cannot be filled in. {did_you_mean(unknown[0], sorted(allowed))}"
            )


def check_new_study(folder: Path, study: Study) -> None:
    """Refuse a design that its people's time would be wasted on. A study that has begun goes on as it is."""
    study.refuse_many_groups()
    for task in study.tasks:
        TASKS[task].check_new_study(folder, study)
