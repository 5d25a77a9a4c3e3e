"""New study folders, and copies of the texts for a study to edit."""

import secrets
from itertools import count
from pathlib import Path

from ...analysis.formats import disk
from ...analysis.formats.files import validate
from ...analysis.inference.questions import refuse_mistyped
from ...analysis.store.folder import StudyFolder
from ...analysis.store.output import save_file
from ...analysis.store.settings import FILE_NAME, commented_toml
from ...stimuli.errors import UserError
from ...stimuli.study import Study
from ...stimuli.wording import shipped_texts
from .enrolment import is_taken

_EUROS = {"stake_format": "{} ct", "total_format": "{} €"}


def create_study(root: Path, **settings: object) -> StudyFolder:
    """Write a commented study.toml into `root`, with a new seed and these settings in place of the defaults."""
    language = str(settings.get("language", "en")).strip().lower()
    local: dict[str, object] = {"quality": {"leave_out": True}}
    if language != "en":  # labs must bring a validated translation of the PANAS
        local["mood"] = {"items": "none"}
    if language == "de":
        local["payment"] = _EUROS
    study = validate({"seed": secrets.randbelow(10**9), **local, **settings}, Study, root / FILE_NAME)
    refuse_mistyped(study.primary.contrast)
    study.refuse_many_groups()
    if (root / FILE_NAME).exists():
        raise UserError(f"{root / FILE_NAME} exists already. Edit it, or name a new folder.")
    disk.replace_file(root / FILE_NAME, commented_toml(study).encode())
    return StudyFolder(root)


def copy_texts(folder: StudyFolder) -> list[Path]:
    """Copy the study's current texts and event lists, or our English ones to translate. Its own files are kept."""
    import tomlkit

    from ...analysis.loading.materials import read_texts, shipped
    from ...analysis.loading.tasks import TASKS

    study = folder.settings()
    source = study if shipped_texts(study.language) else study.model_copy(update={"language": "en"})
    target = folder.root / "texts" / study.language
    texts = "\n".join(path.read_text(encoding="utf-8") for path in shipped_texts(source.language))
    # If the study has texts of its own, ours go beside them for comparison.
    files = {"ours.toml" if (target / "screens.toml").exists() else "screens.toml": texts}
    earlier = folder.latest_runs()
    if "screens.toml" in files and earlier and source is study:
        shown = read_texts(folder.root, study, earlier)
        if shown != shipped(study.language):  # it began with an earlier wording, and keeps that
            files["screens.toml"] = tomlkit.dumps(shown)
    lists = {}
    for task in TASKS.values():
        lists |= task.editable_lists(folder.root, study, [run for run in earlier if run.task == task.name])
    # The byte-order mark makes a spreadsheet read umlauts rightly.
    files |= {name: "\ufeff" + content for name, content in lists.items() if not (target / name).exists()}
    for name, content in files.items():
        write = save_file if name == "ours.toml" else disk.replace_file  # the others are new, and become the study's
        write(target / name, content.encode())
    return sorted(path for path in target.glob("*.*") if path.name in (*files, *lists, "screens.toml"))


def free_pilot_id(folder: StudyFolder, prefix: str) -> str:
    """The prefix with the lowest number that nobody has."""
    return next(name for number in count(1) if not is_taken(folder, name := f"{prefix}{number}"))
