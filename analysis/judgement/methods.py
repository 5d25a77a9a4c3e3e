"""What every kind of report says about how the judgement task was run and analysed."""

from collections.abc import Sequence

import pandas as pd

from ...stimuli.judgement.design import EARLIEST_CHOICE_S, JudgementDesign
from ...stimuli.study import Study
from ..formats.records import RunRecord
from ..rendering import runs as about
from ..rendering import words
from ..rendering.document import Methods
from .results import JudgementResults

_REFERENCES = [
    "Iigaya, K., Jolivald, A., Jitkrittum, W., Gilchrist, I. D., Dayan, P., Paul, E., & Mendl, M. (2016). Cognitive "
    "bias in ambiguity judgements: Using computational models to dissect the effects of mild mood manipulation in "
    "humans. PLoS ONE, 11(11), e0165840. doi:10.1371/journal.pone.0165840"
]
_LINEARISED = {"photometer": "with a photometer", "eye": "by eye", "psychopy": "from a PsychoPy calibration"}
_TESTS = (
    "Tests used the fixed-prior estimates. Since net_bias is in units of sigma, a difference in it was claimed only "
    "if net_bias × sigma differed too."
)
_COMPARISONS = (
    "To compare models, a common Gaussian prior was estimated for each by EM with Laplace steps, and iBIC was found "
    "by importance sampling round each person's mode."
)


def timing(trials: pd.DataFrame) -> list[str]:
    """The fitted flashes as they were really shown."""
    timed = trials[trials["duration_ms"].notna()]
    if timed.empty:
        return []
    how = []
    if rates := sorted(set(timed["refresh_hz"].dropna().round())):
        how.append(f"by counting frames at {words.listed(f'{rate:.0f}' for rate in rates)} Hz")
    if (timed["timed_by"] == "clock").any():
        how.append("by the clock, on a screen without vertical sync")
    duration, flags = timed["duration_ms"], timed["timing_flag"]
    return [
        f"The {words.count(len(timed), 'fitted flash', 'fitted flashes')} were timed "
        f"{' and '.join(how) or 'by other software'}. They lasted {duration.mean():.1f} ms on average (SD "
        f"{words.number(duration.std(), 1)}, range {duration.min():.1f} to {duration.max():.1f}) by the software's "
        f"own clock; {(flags == 'long').sum()} were a frame long and {(flags == 'short').sum()} a frame short."
    ]


def methods(results: Sequence[JudgementResults], studies: Sequence[Study], runs: Sequence[RunRecord]) -> Methods:
    procedure = (
        "The judgement task followed Iigaya et al. (2016). People saw a possible win and loss, then a brief Gabor "
        "patch, and chose to gamble that it leaned to the winning side (REW) or to pass (SAFE)."
    )
    collection = _design(studies) if studies else about.UNKNOWN
    if runs:
        collection += f" {_displays(runs)}"
    if len(runs) > 1:  # one person's report has their own timing
        collection = " ".join([collection, *timing(pd.concat([one.cohort.rows for one in results]))])
    parameters = {p.name: p for one in results for model in one.alone.models.values() for p in model.parameters}
    priors = ", ".join(f"{p.fitted_name} N({p.prior_mean:g}, {p.prior_sd:g}²)" for p in parameters.values())
    models = (
        "Trials with feedback, without a choice, with a mistimed flash, or answered within "
        f"{1000 * EARLIEST_CHOICE_S:.0f} ms were left out. With s the tilt, P(REW) = (1 − lapse) Φ(z) + lapse / 2. In "
        "the paper's models z = (s + delta) / sigma + Φ⁻¹(win / (win + c_loss × loss)), with c_loss at 1 where the "
        "stakes never varied. In the stake_weight model z = s / sigma + net_bias + stake_weight × Φ⁻¹(win / (win + "
        "loss)). A stake of 0 entered as half the smallest unit. Each person was fitted by a Laplace approximation "
        f"under a fixed prior: {priors.replace('-', '−')}."
    )
    hierarchical = any(fit.fit.estimated for one in results for fit in one.together.values())
    comparisons = f"{_TESTS} {_COMPARISONS}" if hierarchical else _TESTS
    return Methods(f"{procedure} {collection}", _departures(studies), models, comparisons, _REFERENCES)


def _design(studies: Sequence[Study]) -> str:
    def used(name: str) -> str:
        return about.used(studies, lambda study: getattr(study.judgement, name))

    def contrasts(study: Study) -> str:
        return words.listed(f"{c:g}" for c in (study.judgement.contrast, study.judgement.low_contrast) if c)

    pay = studies[0].payment
    return (
        f"There were {used('practice_trials')} practice trials, then {used('session1_trials')} with equal stakes "
        f"(session 1), {used('session2_trials')} with varied stakes and feedback (session 2), and "
        f"{used('session3_trials')} with varied stakes (session 3). Gabors ({used('cycles_per_deg')} cycles/degree, "
        f"envelope SD {used('envelope_sd_deg')}°, contrast {about.used(studies, contrasts)}, tilt up to "
        f"{used('max_tilt_deg')}°) were set to last {used('flash_ms')} ms. The winning side was counterbalanced. "
        f"People were paid {pay.money(pay.base)} plus the outcomes of {pay.drawn_trials} trials drawn at random."
    )


def _displays(runs: Sequence[RunRecord]) -> str:
    shown = {}
    for sitting in (sitting for run in runs for sitting in run.sittings):
        if geometry := sitting.geometry:
            light = (
                f"linearised {_LINEARISED[sitting.profile.luminance.method]}" if sitting.profile else "not calibrated"
            )
            size = "{} × {} pixels".format(*sitting.screen.framebuffer_px)
            shown[f"{geometry.width_cm:.0f} cm wide ({size}), {geometry.distance_cm:g} cm away and {light}"] = None
    return f"The display was {'; or '.join(shown)}."


def _departures(studies: Sequence[Study]) -> list[str]:
    found = [
        "net_bias was tested in place of delta and c_loss, which the paper's design cannot tell apart",
        "tests used estimates under one fixed prior rather than under priors estimated from the sample",
    ]
    if not studies:
        return found
    study, default = studies[0], JudgementDesign()
    changes = {
        "the weight of the stakes was a free parameter": study.primary.judgement_model == "stake_weight",
        "the sequence of session 3 was drawn for this study": True,
        "the winning side was swapped half way through session 3, and each person's sense of vertical was fitted": (
            study.judgement.swap_sides
        ),
        "people did not change rooms after the practice": "practice" not in study.judgement.stop_after,
        f"there was a break every {study.judgement.break_every} trials": study.judgement.break_every > 0,
        f"nobody was paid less than {study.payment.money(study.payment.least_total)}": True,
    }
    found += [text for text, holds in changes.items() if holds]
    for name, value in study.judgement.model_dump(exclude={"swap_sides", "stop_after", *default.incidental}).items():
        if value != getattr(default, name):
            found.append(f"the setting {name} was {value} rather than {getattr(default, name)}")
    return found
