"""The judgement task's columns, and what a table of them must satisfy."""

import pandas as pd

from ..formats.columns import HOW, PLACE, WHO, Column, seconds
from ..formats.options import Options, option
from ..formats.tables import Table

_WINS = "gain", "reward", "stake"
_LOSSES = "cost", "penalty", "stake"
_CHOICES = "response", "resp", "resp.keys", "key_resp.keys"
COLUMNS = (
    *WHO,
    Column("session", "text", "practice, 1, 2 or 3; swap is the practice with the sides swapped"),
    *PLACE,
    Column("win_side", "text", "left or right: the lean that wins on this trial"),
    Column(
        "ambiguity",
        "number",
        "Tilt from -1 to 1, positive towards the WIN side",
        needed=True,
        low=-1,
        high=1,
        also=("tilt", "angle"),
    ),
    Column("tilt_deg", "number", "Tilt on the screen, positive clockwise", unit="degrees"),
    Column("contrast", "number", "The Gabor's contrast, as a share of the display's range", analysed=True),
    Column("win", "number", "Amount offered", unit="pence", needed=True, low=0, also=_WINS, usual="1"),
    Column("loss", "number", "Amount threatened", unit="pence", needed=True, low=0, also=_LOSSES, usual="1"),
    Column("leaned", "text", "WIN or LOSS; a seeded coin decides at exactly vertical"),
    Column("choice", "text", "REW or SAFE; empty if a deadline passed", needed=True, answer=True, also=_CHOICES),
    seconds("rt", "Time from the onset of the flash to the choice", analysed=True),
    Column("outcome", "number", "Amount won, or lost if negative", unit="pence"),
    seconds("stakes_onset", "Onset of the stakes"),
    seconds("flash_onset", "Onset of the Gabor"),
    seconds("feedback_onset", "Onset of the outcome, in a study whose test sessions show it", optional=True),
    Column("delay_ms", "number", "Time from the confirm key to the onset of the Gabor", unit="ms"),
    Column("timed_by", "text", "frames, or clock in a pilot run on a screen without vertical sync"),
    Column("refresh_hz", "number", "Measured refresh rate; empty if timed by the clock", unit="Hz"),
    Column("frames_planned", "number", "Whole number of frames nearest the set duration", analysed=True),
    Column("frames", "number", "Refreshes for which the Gabor stood; empty if timed by the clock", analysed=True),
    Column("dropped_frames", "number", "Refreshes missed during the flash; they lengthen it only at its end"),
    Column("duration_ms", "number", "Duration of the flash by the software's clock", unit="ms"),
    Column("timing_flag", "text", "ok, long or short: off by a frame or more, or by 20 ms if timed by the clock"),
    Column("display", "text", "Computer and display profile; an export numbers them instead", private=True),
    *HOW,
)
PERSON_COLUMNS = (Column("win_side", "text", "left or right: the lean that won for this person at first"),)
_LONGEST_FEEDBACK_BLOCK = 30  # trials: a longer session 2 in another program's file is refused


def check(table: Table, trials: pd.DataFrame, options: Options) -> None:
    """Refuse choices, sides and sessions that cannot be, and fill in the defaults in `trials`."""
    trials["choice"] = table.words("choice").str.upper().replace("REWARD", "REW")
    if (unknown := ~trials["choice"].isin(["REW", "SAFE", ""])).any():
        table.refuse(unknown, "choice", f"but must be REW, SAFE or empty. {_recoding(table, trials, unknown, options)}")
    for column in ("ambiguity", "win", "loss"):
        lacking = trials[column].isna() & (trials["choice"] != "")
        table.refuse(lacking, column, "but the trial has a choice. Fill it in, or pick the trials with --where")
    for column in ("win_side", "timed_by", "timing_flag"):
        trials[column] = table.words(column)
    table.refuse(~trials["win_side"].isin(["left", "right", ""]), "win_side", "but must be left or right. Recode it")

    if "simulated" not in table:  # a file that we did not write
        sizes = trials.groupby(["participant", "visit", "session"])["session"].transform("size")
        long_feedback = (trials["session"] == "2") & (sizes > _LONGEST_FEEDBACK_BLOCK)
        table.refuse(
            long_feedback | (pd.to_numeric(trials["session"], errors="coerce") > 3),
            "session",
            "but for us sessions are parts of one visit, and 2 is a short block with feedback that is not fitted. If "
            "they count days, add --column visit=session. If not, pick the test sessions with --where, or --ignore "
            "session",
        )
    # Without a session column, the stakes tell which of the paper's sessions the data resemble.
    varied = (trials["win"] / (trials["win"] + trials["loss"])).round(9).nunique() > 1
    trials["session"] = trials["session"].replace("", "3" if varied else "1")


def _recoding(table: Table, trials: pd.DataFrame, unknown: pd.Series, options: Options) -> str:
    """Advice on recoding unknown choices. The data show which key goes with positive tilts, not which is the gamble."""
    keys = table.text("choice")[unknown]
    commonest = keys.value_counts().index[:2]
    if unknown.mean() < 0.1:
        return f"Recode it with --value or, if it stands for no answer, add: {option('--missing', keys.iloc[0])}"
    if len(commonest) < 2:
        return f"Say which it is, as in {option('--value', f'choice:{keys.iloc[0]}=SAFE')}, or name it with --missing"
    lower, higher = trials["ambiguity"].groupby(keys).mean()[commonest].sort_values().index

    def offer(gamble: str, safe: str) -> str:
        return f"{option('--value', f'choice:{gamble}=REW')} {option('--value', f'choice:{safe}=SAFE')}"

    reversal = f"--factor ambiguity={-options.factors.get('ambiguity', 1):.12g}"
    return (
        "Look up which was the gamble: the bias has the opposite sign in the two cases.\n"
        f"If it was '{higher}', add: {offer(higher, lower)}\n"
        f"If it was '{lower}', then positive tilts lean to the losing side, so add: {offer(lower, higher)} {reversal}"
    )
