"""Functions of one number, by which a joint can follow another: lines, polynomials and splines."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.arrays import Array


@dataclass(frozen=True)
class Curve:
    """A piecewise polynomial. Each piece holds from its knot on, and the first also before it."""

    knots: tuple[float, ...]
    pieces: tuple[tuple[float, ...], ...]  # coefficients of (x − knot), highest power first

    @classmethod
    def polynomial(cls, *coefficients: float) -> "Curve":
        return cls((0.0,), (tuple(map(float, coefficients)),))

    @classmethod
    def spline(cls, x: Array, pieces: Array) -> "Curve":
        """Join a piece for each interval of `x`, and continue by the tangent at either end."""
        before, after = np.zeros((2, pieces.shape[1]))
        before[-2:] = pieces[0, -2:]
        after[-2:] = [np.polyval(p, x[-1] - x[-2]) for p in (np.polyder(pieces[-1]), pieces[-1])]
        rows = np.vstack([before, pieces, after]).tolist()
        return cls((float(x[0]), *x.tolist()), tuple(map(tuple, rows)))

    def __call__(self, x: ArrayLike) -> Array:
        piece = np.searchsorted(self.knots[1:], x, side="right")
        offset = np.subtract(x, np.take(self.knots, piece))
        value = np.zeros_like(offset)
        for coefficients in np.transpose(self.pieces):
            value = value * offset + coefficients[piece]
        return np.asarray(value)

    def scaled(self, factor: float) -> "Curve":
        return Curve(self.knots, tuple(tuple(factor * c for c in piece) for piece in self.pieces))

    @property
    def line(self) -> tuple[float, float] | None:
        """The slope and intercept, if the curve is one straight line."""
        *higher, slope, intercept = (0.0, *self.pieces[0])
        return (slope, intercept) if self.knots == (0.0,) and not any(higher) else None
