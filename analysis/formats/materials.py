"""A run's texts, events and mood items: ours, with the study's own in their place. Checked before a window opens."""

from pathlib import Path

from matplotlib.ft2font import FT2Font

from ...stimuli.basics import Many, Settings, Side, Task
from ...stimuli.belief_design import Event
from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.mood import GRID_SCALES, MoodItem
from ...stimuli.scenes.elements import DEFAULT_FONT
from ...stimuli.wording import PLACEHOLDER, SHIPPED, Wording
from .files import flatten, read_bytes, read_toml
from .study import FILE_NAME, Study
from .tables import Table, read_table

_LONGEST_PAGE, _LONGEST_ITEM = 1500, 160  # characters that stay readable at 1024 x 768
_FIXED_LISTS = ("common.welcome_back_options", "experimenter.checks", "mood.grid_labels", "mood.ratings")
_PAGED = ("instructions", "debriefing", "debriefing_fixed", "welcome", "sides", "choices", "stakes", "pay", "summary")


class Materials(Settings):
    texts: dict[str, str | list[str]]
    events: Many[Event] = ()
    mood_items: Many[MoodItem] = ()


def read_materials(folder: Path, study: Study, task: Task, visit: int) -> Materials:
    materials = Materials(
        texts=read_texts(folder, study),
        events=read_events(folder, study, visit) if task == "belief" else (),
        mood_items=_read_mood_items(folder, study) if task == "judgement" else (),
    )
    shown = [page for entry in materials.texts.values() for page in ([entry] if isinstance(entry, str) else entry)]
    shown += [item.text for item in (*materials.events, *materials.mood_items)]
    _check_font(font_path(folder, study), [*shown, study.payment.stake_format, study.payment.total_format])
    return materials


def font_path(folder: Path, study: Study) -> Path:
    return folder / study.font if study.font else DEFAULT_FONT


def wording(texts: dict[str, str | list[str]], study: Study, win_side: Side) -> Wording:
    """The texts with the placeholders that any of them may use."""
    plain, pay = Wording(texts), study.payment
    keys = {
        job: plain.key(getattr(study.keys, job)) for job in ("confirm", "up", "down", "left", "right", "rew", "safe")
    }
    amounts = {"base": pay.base, "most_extra": pay.most_extra, "least_total": pay.least_total}
    amounts["most_total"] = pay.base + pay.most_extra
    return Wording(
        texts,
        {
            **keys,
            **{name: pay.money(amount, plain("common.decimal_mark")) for name, amount in amounts.items()},
            "drawn_trials": pay.drawn_trials,
            "trials": study.belief.trials,
            "practice_trials": study.belief.practice_trials,
            "win_side": plain(f"judgement.{win_side}"),
            "loss_side": plain(f"judgement.{'left' if win_side == 'right' else 'right'}"),
        },
    )


def read_texts(folder: Path, study: Study) -> dict[str, str | list[str]]:
    english = flatten(read_toml(SHIPPED / "en/screens.toml"))
    shipped, own = (base / study.language / "screens.toml" for base in (SHIPPED, folder / "texts"))
    if not shipped.is_file() and not own.is_file():
        raise UserError(f"{folder / FILE_NAME}: language '{study.language}' needs {own}. We ship en and de.")
    texts = flatten(read_toml(shipped)) if shipped.is_file() else {}
    common = set(wording(english, study, "left").values)
    for name, entry in (flatten(read_toml(own)) if own.is_file() else {}).items():
        if name not in english and not name.startswith("key."):
            raise UserError(f"{own}: there is no text '{name}'. {did_you_mean(name, english)[:200]}")
        plain = name.startswith("key.") or name in ("judgement.left", "judgement.right", "common.decimal_mark")
        _check_text(f"{own}: {name}", name, entry, english.get(name, ""), set() if plain else common)
        texts[name] = entry
    if absent := [name for name in english if name not in texts]:
        raise UserError(f"{own} lacks the text '{absent[0]}' and {len(absent) - 1} more. Translate every one.")
    return texts


def read_events(folder: Path, study: Study, visit: int) -> tuple[Event, ...]:
    design = study.belief
    own = folder / "texts" / study.language / "events.csv"
    if design.events:
        path = folder / design.events[min(visit, len(design.events)) - 1]
    else:
        path = own if own.is_file() or not (SHIPPED / study.language).is_dir() else SHIPPED / study.language / own.name
    table = read_table(path, ("event", "session", "base_rate"))
    texts = _item_texts(table, "event")
    sessions = table.words("session").replace("", "main")
    table.refuse(~sessions.isin(["practice", "main"]), "session", "but must be practice, main or empty")
    if not (sessions == "practice").any():
        sessions.iloc[: design.practice_trials] = "practice"
    for session in ("practice", "main"):
        if (found := (sessions == session).sum()) < design.length(session):
            raise UserError(
                f"{path} has too few events: {found} for the {design.length(session)} {session} trials. "
                f"Add some, or lower the number of trials in {FILE_NAME}."
            )
    rates = [None] * len(texts)
    if design.base_rates == "fixed":
        table.require(["base_rate"], 'base_rates = "fixed" needs it. Give an event list of your own that has it.')
        numbers = table.numbers("base_rate", 1, 99, percent=True)
        table.refuse(numbers % 1 != 0, "base_rate", "but must be a whole percentage")
        rates = [int(number) for number in numbers]
    elif (given := table.words("base_rate") != "").any():
        table.refuse(
            given, "base_rate", f'which would be ignored. Set base_rates = "fixed" in {FILE_NAME}, or remove it'
        )
    return tuple(Event(text=t, session=s, base_rate=r) for t, s, r in zip(texts, sessions, rates, strict=True))


def _read_mood_items(folder: Path, study: Study) -> tuple[MoodItem, ...]:
    source = study.mood.items
    if source.lower() == "none":
        return ()
    if source.lower() == "panas" and study.language != "en":
        raise UserError(
            f"{folder / FILE_NAME}: the PANAS comes in English only. Set mood.items to a CSV file with a validated "
            'translation, or to "none".'
        )
    path = SHIPPED / "en/panas.csv" if source.lower() == "panas" else folder / source
    table = read_table(path, ("item", "scale", "reverse"))
    texts, scales = _item_texts(table, "item"), table.words("scale")
    table.require(["scale"])
    table.refuse(scales.isin(["", *GRID_SCALES]), "scale", "but must name a scale other than valence and activation")
    rows = zip(texts, scales, table.switches("reverse"), strict=True)
    return tuple(MoodItem(text=text, scale=scale, reverse=bool(reverse)) for text, scale, reverse in rows)


def _item_texts(table: Table, column: str) -> list[str]:
    table.require([column], f"Put a row with the word '{column}' above the list.")
    table.refuse_summary_rows(column)
    texts = table.text(column).str.split().str.join(" ")
    if texts.empty:
        raise UserError(f"{table.name} has a header but no rows.")
    table.refuse(texts == "", column, "but the row has other cells. Fill it in or remove the row")
    table.refuse(texts.str.casefold().duplicated(), column, "which is doubled. Remove or replace it")
    table.refuse(texts.str.len() > _LONGEST_ITEM, column, f"which is over {_LONGEST_ITEM} characters. Shorten it")
    return list(texts)


def _check_text(place: str, name: str, entry: object, model: str | list[str], common: set[str]) -> None:
    pages = entry if isinstance(entry, list) else [entry]
    if not pages or not all(isinstance(page, str) for page in pages):
        raise UserError(f'{place} must be a text in "quotes", or a list of them.')
    if name in _FIXED_LISTS and len(pages) != len(model):
        raise UserError(f"{place} must be a list of {len(model)} texts.")
    if name.startswith("funnel.") and isinstance(model, list) and not 3 <= len(pages) <= 9:
        raise UserError(f"{place} must be a list of a question and 2 to 8 options.")
    if isinstance(model, str) and len(pages) > 1 and name.rpartition(".")[2] not in _PAGED:
        raise UserError(f"{place} must be one text, not a list.")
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


def _check_font(path: Path, texts: list[str]) -> None:
    read_bytes(path)
    try:
        letters = FT2Font(str(path)).get_charmap()
    except RuntimeError:
        raise UserError(f"{path} is not a font. Set font in {FILE_NAME} to a .ttf or .otf file.") from None
    for text in texts:
        if absent := [letter for letter in text if ord(letter) not in letters and not letter.isspace()]:
            raise UserError(
                f'The font {path.name} cannot draw {absent[0]!r} in "{text.strip()[:60]}". '
                f"Change the text, or set font in {FILE_NAME} to one that has it."
            )
