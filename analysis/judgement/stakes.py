"""The stakes' term in the paper's model: Phi^-1(win / (win + loss)).

A fit needs it some hundred million times. So it is read from a spline, which is three times as quick as scipy's
inverse of Phi, and within 1e-11 of it.
"""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, ndtri

from ...stimuli.basics import Array

_REACH = 128  # of log(win / loss), either way
_KNOTS_A_UNIT = 64
_LOG_RATIOS = np.linspace(-_REACH, _REACH, 2 * _REACH * _KNOTS_A_UNIT + 1)
# From the smaller share, which keeps its digits when the larger rounds to 1.
_EXACT = np.copysign(ndtri(expit(-np.abs(_LOG_RATIOS))), _LOG_RATIOS)
_CUBICS = CubicSpline(np.arange(len(_EXACT)), _EXACT).c  # a row for each power, the highest first


def probit_of_share(win: Array | float, loss: Array | float) -> Array:
    """Phi^-1(win / (win + loss))."""
    place = np.clip((np.log(win / loss) + _REACH) * _KNOTS_A_UNIT, 0, len(_EXACT) - 2)
    knot = place.astype(np.intp)
    place -= knot
    value = _CUBICS[0].take(knot, mode="clip")
    for coefficients in _CUBICS[1:]:
        value *= place
        value += coefficients.take(knot, mode="clip")
    return value
