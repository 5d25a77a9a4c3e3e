"""Numbers and lists are printed as a paper would print them."""

import math

import pytest

from valencelab.analysis.rendering import formatting


@pytest.mark.parametrize(
    ("function", "arguments", "printed"),
    [
        ("number", [-1.236], "−1.24"),
        ("number", [-0.001], "0.00"),
        ("number", [999_999.0, 0], "999999"),
        ("number", [-1_200_000.0], "−1.2e+06"),
        ("number", [math.nan], "–"),
        ("percent", [0.256], "26%"),
        ("interval", [0.31, 0.12, 0.5], "0.31 [0.12, 0.50]"),
        ("interval", [0.31, 0.22, 0.4], "0.310 [0.220, 0.400]"),
        ("interval", [0.3, -0.004, 0.6], "0.300 [−0.004, 0.600]"),
        ("interval", [0.3, 0.006, 0.6], "0.30 [0.01, 0.60]"),
        ("interval", [0.3, math.nan, math.nan], "0.30"),
        ("p_value", [0.0009], "< 0.001"),
        ("p_value", [0.0012], "0.001"),
        ("p_equals", [0.0009], "p < 0.001"),
        ("p_equals", [0.0012], "p = 0.001"),
        ("counted", [1, "trial"], "1 trial"),
        ("counted", [1200, "trial"], "1,200 trials"),
        ("who", [["p1"], True], "p1"),
        ("who", [["p1", "p2"], True], "2 people (p1 and p2)"),
        ("who", [["p1"], False], "1 participant"),
        ("listed", ["abcdefgh"], "a, b, c, d, e, f, g and h"),
        ("listed", ["abcdefghi"], "a, b, c, d, e, f, g and 2 more"),
        ("either", [[80.0, 60.0, 80.0]], "80 or 60"),
        ("capital", ["the WIN side"], "The WIN side"),
        ("uncapital", ["The WIN side"], "the WIN side"),
    ],
)
def test_how_a_value_is_printed(function, arguments, printed):
    assert getattr(formatting, function)(*arguments) == printed
