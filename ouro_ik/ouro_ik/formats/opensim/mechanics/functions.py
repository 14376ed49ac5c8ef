"""OpenSim's functions. Most are curves of one number, and the others become formulas."""

import math
from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

import numpy as np

from ouro_common.arrays import Array
from ouro_common.wording import counted
from ouro_ik.formats.opensim.document import Document, text
from ouro_ik.formats.opensim.mechanics.expressions import read_expression
from ouro_ik.model.curves import Curve
from ouro_ik.model.formulas import formula, product, sine, total
from ouro_ik.model.transforms import Term

MAX_KNOTS = 2000
MAX_SMOOTHED_KNOTS = 300
MAX_COEFFICIENTS = 20
MAX_TERMS = 2000

Function = Curve | Callable[..., Term]


def function_in(owner: Element, tag: str = "function") -> Element | None:
    """Return a function's element, which version 4 names `tag` and older ones nest inside that."""
    return next(iter([*owner.findall(f"{tag}/*"), *owner.findall(f"*[@name='{tag}']")]), None)


def applied(function: Function, *arguments: Term) -> Term:
    if isinstance(function, Curve):
        return formula(function, arguments[0] if arguments else 0.0)
    return function(*arguments or (0.0,))


def scaled(function: Function, factor: float) -> Function:
    if isinstance(function, Curve):
        return function.scaled(factor)
    return lambda *arguments: product(factor, function(*arguments))


def read_function(document: Document, function: Element, count: int = 1) -> Function:
    """Read a function of `count` numbers."""
    match function.tag:
        case "Constant":
            return Curve.polynomial(document.number(function, "value", "0"))
        case "MultiplierFunction" if (inner := function_in(function)) is not None:
            factor = document.number(function, "scale", "1")
            return scaled(read_function(document, inner, count), factor)
        case "LinearFunction" if count > 1:
            *slopes, intercept = document.numbers(function, "coefficients", count + 1).tolist()
            return lambda *x: total(intercept, *map(product, slopes, x))
        case "MultivariatePolynomialFunction":
            return _multivariate(document, function, count)
        case "ExpressionBasedFunction":
            return read_expression(document, function, count)
        case _ if count > 1:
            raise document.error(function, f"it takes one coordinate, and is given {count}")
        case "Sine":
            tags = (("amplitude", "1"), ("omega", "1"), ("phase", "0"), ("offset", "0"))
            size, rate, phase, offset = (document.number(function, *each) for each in tags)
            return lambda x: total(offset, product(size, sine(total(phase, product(rate, x)))))
    return _curve(document, function)


def _curve(document: Document, function: Element) -> Curve:
    match function.tag:
        case "LinearFunction":
            return Curve.polynomial(*document.numbers(function, "coefficients", 2, "1 0"))
        case "PolynomialFunction":
            coefficients = document.numbers(function, "coefficients")
            if len(coefficients) > MAX_COEFFICIENTS:
                raise document.error(function, f"it has over {MAX_COEFFICIENTS} coefficients")
            return Curve.polynomial(*coefficients)
        case "PiecewiseConstantFunction":
            x, y = _points(document, function)
            return Curve(tuple(x.tolist()), tuple((each,) for each in y.tolist()))
        case "PiecewiseLinearFunction":
            x, y = _points(document, function)
            return Curve.spline(x, np.column_stack([np.diff(y) / np.diff(x), y[:-1]]))
        case "SimmSpline" | "NaturalCubicSpline" | "natCubicSpline":
            return _simm_spline(*_points(document, function))
        case "GCVSpline":
            return _gcv_spline(document, function)
        case "StepFunction":
            return _smooth_step(document, function)
    raise document.error(function, "this is no function that can move a joint; check its name")


def _points(document: Document, function: Element) -> tuple[Array, Array]:
    x = document.numbers(function, "x")
    if not 2 <= len(x) <= MAX_KNOTS or (np.diff(x) < 1e-12).any():
        raise document.error(function, f"<x> must be from 2 to {MAX_KNOTS} rising numbers")
    return x, document.numbers(function, "y", len(x))


def _multivariate(document: Document, function: Element, count: int) -> Function:
    order, coefficients = (
        document.number(function, "order"),
        document.numbers(function, "coefficients"),
    )
    if document.number(function, "dimension") != count:
        raise document.error(function, f"its <dimension> must be {count}, one for each coordinate")
    if order not in range(MAX_COEFFICIENTS) or len(coefficients) > MAX_TERMS or count > 32:
        limits = f"an <order> of 0 to {MAX_COEFFICIENTS - 1}, {MAX_TERMS} terms and 32 coordinates"
        raise document.error(function, f"it can have {limits}")
    if len(coefficients) != (needed := math.comb(count + int(order), count)):
        raise document.error(function, f"it needs {counted(needed, 'coefficient')}")
    if count == 1:
        return Curve.polynomial(*coefficients[::-1])

    def polynomial(x: tuple[Term, ...], degree: int, unused: Iterator[float]) -> Term:
        """Sum over the first variable's powers, which change slowest in the coefficients."""
        if not x:
            return next(unused)
        rests = [polynomial(x[1:], degree - power, unused) for power in range(degree + 1)]
        return total(*(product(rest, *[x[0]] * power) for power, rest in enumerate(rests)))

    return lambda *x: polynomial(x, int(order), iter(coefficients.tolist()))


def _smooth_step(document: Document, function: Element) -> Curve:
    """Return the quintic that leaves one value and meets another with no slope or bend."""
    start = document.number(function, "transition_start_time", "0.99")
    end = document.number(function, "transition_end_time", "1.01")
    low, high = (
        document.number(function, *each) for each in (("start_value", "0"), ("end_value", "1"))
    )
    if abs(end - start) < 1e-12:
        raise document.error(function, "its transition must not start where it ends")
    (start, low), (end, high) = sorted([(start, low), (end, high)])
    rise = (high - low) * np.array([6, -15, 10, 0, 0]) / (end - start) ** np.arange(5, 0, -1)
    return Curve.spline(np.array([start, end]), np.append(rise, low)[None])


def _gcv_spline(document: Document, function: Element) -> Curve:
    """Return Woltring's natural spline of degree 2m − 1, which goes on with degree m − 1."""
    from scipy.interpolate import make_interp_spline

    (x, y), variance = _points(document, function), document.number(function, "error_variance", "0")
    m = int(text(function, "half_order")) if text(function, "half_order") in {*"1234"} else 0
    most = MAX_SMOOTHED_KNOTS if variance else MAX_KNOTS
    if not 0 < 2 * m <= len(x) <= most:
        problem = f"it needs a <half_order> of 1 to 4, and from twice as many points to {most}"
        raise document.error(function, problem)

    def through(values: Array) -> Callable[[Array, int], Array]:
        ends = [(order, 0 * values[0]) for order in range(m, 2 * m - 1)]
        return make_interp_spline(x, values, 2 * m - 1, bc_type=(ends, ends) if ends else None)

    spline = through(_smoothed(x, y, through(np.eye(len(x))), m, variance) if variance else y)
    powers = range(2 * m - 1, -1, -1)
    pieces = np.column_stack([spline(x, power) / math.factorial(power) for power in powers])
    pieces = np.vstack([pieces[0], pieces])
    pieces[[0, -1], :m] = 0.0
    return Curve((float(x[0]), *x.tolist()), tuple(map(tuple, pieces.tolist())))


def _smoothed(
    x: Array, y: Array, basis: Callable[[Array, int], Array], m: int, variance: float
) -> Array:
    """Return the values that minimise Σ (f − y)² + p ∫ (the m-th derivative of f)².

    The p is that with the least expected error, or by generalised cross-validation if the variance
    is negative.
    """
    nodes, weights = np.polynomial.legendre.leggauss(m)
    halves = np.diff(x)[:, None] / 2
    places, weights = (x[:-1, None] + halves * (1 + nodes)).ravel(), (halves * weights).ravel()
    _, roots, modes = np.linalg.svd(np.sqrt(weights)[:, None] * basis(places, m))
    roughness = np.append(roots[: len(x) - m] ** 2, np.zeros(m))
    tries = np.geomspace(1e-6 / roughness[0], 1e6 / roughness[-m - 1], 4000)[:, None]
    removed = 1 - 1 / (1 + tries * roughness)
    squares, shares = np.mean((removed * (modes @ y)) ** 2, axis=1), removed.mean(axis=1)
    errors = squares / shares**2 if variance < 0 else squares - 2 * variance * shares
    return np.asarray(y - (removed[np.argmin(errors)] * (modes @ y)) @ modes)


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
