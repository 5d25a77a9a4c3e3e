"""A stage with a run's own words and font."""

from pathlib import Path

from ...analysis.formats.files import read_bytes
from ...analysis.loading.materials import wording
from ...analysis.store.folder import StudyFolder
from ...analysis.store.records import RunRecord
from ...analysis.store.settings import FILE_NAME
from ...stimuli.errors import UserError
from ...stimuli.scenes import pages
from ...stimuli.scenes.elements import DEFAULT_FONT, Theme
from ..devices.interface import Keys, Screen
from .stage import Stage


def font_of(folder: StudyFolder, record: RunRecord) -> Path:
    """The file of the run's font."""
    return folder.root / record.settings.font if record.settings.font else DEFAULT_FONT


def check_font(folder: StudyFolder, record: RunRecord) -> None:
    """Refuse a font that lacks a letter of the run's texts, since there is no fallback."""
    from matplotlib.ft2font import FT2Font

    path = font_of(folder, record)
    pay = record.settings.payment
    read_bytes(path)
    try:
        letters = FT2Font(str(path)).get_charmap()
    except RuntimeError:
        raise UserError(f"{path} is not a font. Set font in {FILE_NAME} to a .ttf or .otf file.", "settings") from None
    own = [text for question in record.settings.questions.values() for text in (question.text, *question.ends)]
    own += [str(text) for texts in record.settings.belief.wording.values() for text in texts.values()]
    for text in [*record.materials.every_text(), *own, pay.stake_format, pay.total_format]:
        if absent := [letter for letter in text if ord(letter) not in letters and not letter.isspace()]:
            raise UserError(
                f'The font {path.name} cannot draw {absent[0]!r} in "{text.strip()[:60]}". '
                f"Change the text, or set font in {FILE_NAME} to one that has it.",
                "settings",
            )


def open_stage(screen: Screen, keys: Keys, folder: StudyFolder, record: RunRecord, pace: float = 1) -> Stage:
    """Make a stage with the run's texts, keys and font. A `pace` of 0 skips every fixed wait."""
    screen.use(Theme(font=font_of(folder, record)))
    words = wording(record.materials.texts, record.settings, record.cell)
    return Stage(screen, keys, words, record.settings.keys, pace=pace, participant=record.participant)


def last_screen(stage: Stage, record: RunRecord) -> None:
    """Show the final screen until the assistant comes, so that no result opens in front of the participant."""
    hint = stage.words("common.pilot_hint") if record.pilot else ""
    stage.wait_for_experimenter(pages.page(stage.words("common.finished"), hint, kind="finished"))
