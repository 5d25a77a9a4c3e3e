"""New study folders, and copies of the texts for a study to edit."""

import secrets
from itertools import count
from pathlib import Path
from typing import Any

from ...analysis.formats.files import validate
from ...analysis.formats.folder import StudyFolder
from ...analysis.formats.study import FILE_NAME, Study, commented_toml
from ...stimuli.errors import UserError
from ...stimuli.wording import SHIPPED
from .disk import write_synced

DEMO: dict[str, Any] = {
    "belief": {"trials": 20, "practice_trials": 2, "funnel": False},
    "judgement": {"practice_trials": 4, "session1_trials": 30, "session2_trials": 4, "session3_trials": 40},
    "mood": {"affect_grid": False, "items": "none"},
}
_GERMAN: dict[str, Any] = {"payment": {"stake_format": "{} ct", "total_format": "{} €"}}


def create_study(root: Path, **settings: Any) -> StudyFolder:
    language = str(settings.get("language", "en")).strip().lower()
    # Labs must bring a validated translation of the PANAS.
    local = {} if language == "en" else {"mood": {"items": "none"}} | (_GERMAN if language == "de" else {})
    study = validate({"seed": secrets.randbelow(10**9), **local, **settings}, Study, root / FILE_NAME)
    if (root / FILE_NAME).exists():
        raise UserError(f"{root / FILE_NAME} exists already. Edit it, or name a new folder.")
    root.mkdir(parents=True, exist_ok=True)
    write_synced(root / FILE_NAME, commented_toml(study).encode(), "xb")
    return StudyFolder(root)


def copy_texts(folder: StudyFolder) -> list[Path]:
    """Ours in the study's language, or in English for translating. Files that are there already stay."""
    language = folder.settings().language
    source, target = SHIPPED / (language if (SHIPPED / language).is_dir() else "en"), folder.root / "texts" / language
    target.mkdir(parents=True, exist_ok=True)
    paths = [target / name for name in ("screens.toml", "events.csv")]
    for path in paths:
        if not path.exists():
            # The byte-order mark makes a spreadsheet read umlauts rightly.
            path.write_text(
                (source / path.name).read_text(encoding="utf-8"),
                encoding="utf-8-sig" if path.suffix == ".csv" else "utf-8",
            )
    return paths


def free_pilot_id(folder: StudyFolder, prefix: str) -> str:
    return next(
        name for number in count(1) if not folder.files(name := f"{prefix}{number}") and not folder.person(name)
    )
