"""OpenSim's functions of one number, as curves."""

from xml.etree.ElementTree import Element

import numpy as np

from ouro_common.arrays import Array
from ouro_ik.formats.opensim.document import Document
from ouro_ik.model.curves import Curve

MAX_KNOTS = 2000
MAX_COEFFICIENTS = 20


def function_in(owner: Element, tag: str = "function") -> Element | None:
    """Return a function's element, which version 4 names `tag` and older ones nest inside that."""
    return next(iter([*owner.findall(f"{tag}/*"), *owner.findall(f"*[@name='{tag}']")]), None)


def read_curve(document: Document, function: Element) -> Curve:
    match function.tag:
        case "Constant":
            return Curve.polynomial(document.number(function, "value", "0"))
        case "LinearFunction":
            return Curve.polynomial(*document.numbers(function, "coefficients", 2, "1 0"))
        case "PolynomialFunction":
            coefficients = document.numbers(function, "coefficients")
            if len(coefficients) > MAX_COEFFICIENTS:
                raise document.error(function, f"it has over {MAX_COEFFICIENTS} coefficients")
            return Curve.polynomial(*coefficients)
        case "MultiplierFunction" if (inner := function_in(function)) is not None:
            return read_curve(document, inner).scaled(document.number(function, "scale", "1"))
        case "PiecewiseLinearFunction":
            x, y = _points(document, function)
            return Curve.spline(x, np.column_stack([np.diff(y) / np.diff(x), y[:-1]]))
        case "SimmSpline" | "NaturalCubicSpline" | "natCubicSpline":
            return _simm_spline(*_points(document, function))
    supported = "constant, linear, polynomial, piecewise linear, SimmSpline or multiplier"
    raise document.error(
        function, f"this function cannot move a joint here. Use a {supported} one."
    )


def _points(document: Document, function: Element) -> tuple[Array, Array]:
    x = document.numbers(function, "x")
    if not 2 <= len(x) <= MAX_KNOTS or (np.diff(x) < 1e-12).any():
        raise document.error(function, f"<x> must be from 2 to {MAX_KNOTS} rising numbers")
    return x, document.numbers(function, "y", len(x))


def _simm_spline(x: Array, y: Array) -> Curve:
    """Return the cubic spline of Forsythe, Malcolm and Moler, which SIMM uses.

    At either end its third derivative is that of the cubic through the last four points.
    """
    widths, slopes = np.diff(x), np.diff(y) / np.diff(x)
    bends = np.zeros(len(x))  # These are the second derivatives at the knots.
    if len(x) > 2:
        equations = np.diag(np.r_[1, 2 * (widths[:-1] + widths[1:]), 1])
        equations += np.diag(np.r_[-1, widths[1:]], 1) + np.diag(np.r_[widths[:-1], -1], -1)
        seconds = np.diff(slopes) / (x[2:] - x[:-2])
        thirds = np.diff(seconds) / (x[3:] - x[:-3]) if len(x) > 3 else np.zeros(1)
        sides = np.r_[-widths[0] * thirds[0], np.diff(slopes), widths[-1] * thirds[-1]]
        bends = np.linalg.solve(equations, 6 * sides)
    tangents = slopes - widths * (2 * bends[:-1] + bends[1:]) / 6
    cubics = np.column_stack([np.diff(bends) / (6 * widths), bends[:-1] / 2, tangents, y[:-1]])
    return Curve.spline(x, cubics)
