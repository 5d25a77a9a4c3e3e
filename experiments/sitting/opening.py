"""A stage with a run's own words and font."""

from pathlib import Path

from ...analysis.formats.files import read_bytes
from ...analysis.formats.folder import StudyFolder
from ...analysis.formats.records import RunRecord
from ...analysis.formats.settings import FILE_NAME
from ...analysis.study.materials import wording
from ...stimuli.errors import UserError
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import DEFAULT_FONT, Theme
from ..devices.interface import Keys, Screen
from .stage import Stage


def font_of(folder: StudyFolder, record: RunRecord) -> Path:
    return folder.root / record.settings.font if record.settings.font else DEFAULT_FONT


def check_font(folder: StudyFolder, record: RunRecord) -> None:
    """There is no fallback for a letter that it lacks."""
    from matplotlib.ft2font import FT2Font

    path, materials, pay = font_of(folder, record), record.materials, record.settings.payment
    read_bytes(path)
    try:
        letters = FT2Font(str(path)).get_charmap()
    except RuntimeError:
        raise UserError(f"{path} is not a font. Set font in {FILE_NAME} to a .ttf or .otf file.", "settings") from None
    texts = [page for entry in materials.texts.values() for page in ([entry] if isinstance(entry, str) else entry)]
    texts += [event.text for event in materials.events] + [pay.stake_format, pay.total_format]
    for one in materials.questionnaires.values():
        texts += [one.instructions, one.question, *one.options, *(item.text for item in one.items)]
    for text in texts:
        if absent := [letter for letter in text if ord(letter) not in letters and not letter.isspace()]:
            raise UserError(
                f'The font {path.name} cannot draw {absent[0]!r} in "{text.strip()[:60]}". '
                f"Change the text, or set font in {FILE_NAME} to one that has it.",
                "settings",
            )


def open_stage(screen: Screen, keys: Keys, folder: StudyFolder, record: RunRecord, pace: float = 1) -> Stage:
    screen.use(Theme(font=font_of(folder, record)))
    words = wording(record.materials.texts, record.settings, record.win_side)
    return Stage(screen, keys, words, record.settings.keys, pace=pace)


def last_screen(stage: Stage, record: RunRecord) -> None:
    hint = stage.words("common.pilot_hint") if record.pilot else ""
    stage.wait_for_experimenter(pages.page(stage.words("common.finished"), hint, kind="finished"))
