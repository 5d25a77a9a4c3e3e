"""What both kinds of report say about the judgement task, Methods included."""

from collections.abc import Sequence

import pandas as pd

from ..formats.records import RunRecord
from ..inference.classical import PERMUTATIONS
from ..report import runs as about
from ..report import words
from .models import PARAMETERS
from .results import JudgementResults

MEANINGS = {
    "net_bias": "the pull towards REW at vertical with equal stakes; below 0 is towards SAFE",
    "sigma": "perceptual noise, in units of ambiguity",
    "delta": "a shift of the perceived tilt towards the WIN side",
    "c_loss": "the weight of a loss against a win",
    "lapse": "the share of choices made at random",
    "stake_weight": "how far the stakes are followed; 1 is ideal, 0 is not at all",
    "sigma_low": "perceptual noise at the lower contrast",
    "net_bias_low": "net_bias at the lower contrast",
}


def trials_left_out(quality: pd.DataFrame) -> str:
    total = {name: int(quality[name].sum()) for name in ("trials", "used", "missing", "mistimed")}
    return (
        f"{total['used']:,} of {words.count(total['trials'], 'trial')} were fitted. Left out: {total['missing']} "
        f"without a choice, and {total['mistimed']} whose flash was more than one frame off."
    )


def methods_paragraph(results: JudgementResults, runs: Sequence[RunRecord], group: bool) -> str:
    collection = (
        about.UNKNOWN + " Without a session column, varied stakes are called session 3 and fixed ones session 1."
    )
    if runs:

        def used(name: str) -> str:
            return about.used(runs, lambda study: getattr(study.judgement, name))

        geometries = [sitting.geometry for run in runs for sitting in run.sittings if sitting.geometry]
        profiles = [sitting.profile for run in runs for sitting in run.sittings if sitting.profile]
        methods = {"photometer": "with a photometer", "eye": "by eye", "psychopy": "from a PsychoPy calibration"}
        display = [f"linearised {methods[m]}" for m in sorted({profile.luminance.method for profile in profiles})]
        display += ["that was not calibrated"] * (not all(geometry.calibrated for geometry in geometries))
        contrast = about.used(
            runs, lambda s: words.listed(f"{c:g}" for c in (s.judgement.contrast, s.judgement.low_contrast) if c)
        )
        collection = (
            f"It was run with {about.software(runs)}: {used('practice_trials')} practice trials, then "
            f"{used('session1_trials')}, {used('session2_trials')} and {used('session3_trials')} in sessions 1 to 3. "
            f"Gabors ({used('cycles_per_deg')} cycles/degree, envelope SD {used('envelope_sd_deg')}°, contrast "
            f"{contrast}, tilt up to {used('max_tilt_deg')}°) were set to last {used('flash_ms')} ms, viewed from "
            f"{' or '.join(sorted({f'{geometry.distance_cm:g}' for geometry in geometries}))} cm on a display "
            f"{' or '.join(display)}."
        )
    priors = ", ".join(
        f"{p.fitted_name} N({p.prior_mean:g}, {p.prior_sd:g}²)"
        for p in PARAMETERS.values()
        if not p.name.endswith("_low")
        or any(run.settings.judgement.low_contrast for run in runs)
        or results.cohort.contrasts == 2
    )
    hierarchy = (
        " A common Gaussian prior was also estimated for each model by EM with Laplace steps, and models were compared "
        "by iBIC, integrating by importance sampling round each person's mode."
    )
    return (
        f"The judgement task follows Iigaya et al. (2016). {collection} Practice and session 2 are not fitted. A "
        "stake of 0 entered as half the smallest unit, and c_loss was fixed at 1 where the ratio of the stakes never "
        f"varied. Each person was fitted by a Laplace approximation under a fixed prior: {priors}."
        + hierarchy * (group and results.together["lapse"].fit.estimated)
        + group
        * (
            f" Groups were compared by {PERMUTATIONS:,} permutations of Welch's t under one prior for everyone, and "
            "their spreads by the same test on distances from each group's median. Means and changes between visits "
            "were tested by t tests on the fixed-prior estimates, which also give the sizes of differences. Tests "
            "are two-tailed, and exploratory ones are not corrected for their number unless a Holm p is shown."
        )
    )
