"""File formats, models, inference, simulated participants and reports. docs/python.md describes these names."""

from ..stimuli.errors import UserError
from .api import fit, fit_belief, fit_judgement, read_trials, simulate
from .belief.models import BeliefModel
from .belief.participants import BeliefPopulation
from .judgement.models import JudgementModel, Parameter
from .judgement.participants import JudgementPopulation
from .planning.api import power, recover

__all__ = [
    "BeliefModel",
    "BeliefPopulation",
    "JudgementModel",
    "JudgementPopulation",
    "Parameter",
    "UserError",
    "fit",
    "fit_belief",
    "fit_judgement",
    "power",
    "read_trials",
    "recover",
    "simulate",
]
