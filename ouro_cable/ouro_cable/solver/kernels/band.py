"""Assemble the symmetric banded Newton system H Δ = −g, and solve it by H = L D Lᵀ."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ouro_cable.solver.kernels.algebra import Mat, Vec
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import BAND, ROLL, ROW_NUMBERS, STRIDE, Records

_LANES = 4  # Every processor with AVX works on so many numbers at once.


@inline
def values(rows: Records, row: int) -> Vec:
    return Vec(rows[row].value, rows[row + 1].value, rows[row + 2].value)


@inline
def add_gradient(rows: Records, row: int, gradient: Vec) -> None:
    rows[row].value += gradient.x
    rows[row + 1].value += gradient.y
    rows[row + 2].value += gradient.z


@inline
def add_column(rows: Records, column: int, below: int, entries: Vec) -> None:
    """Add three entries down a column, starting `below` rows under the diagonal."""
    band = rows[column].band
    band[below] += entries.x
    band[below + 1] += entries.y
    band[below + 2] += entries.z


@inline
def add_row(rows: Records, column: int, below: int, entries: Vec) -> None:
    """Add three entries along a row, starting `below` rows under the diagonal."""
    rows[column].band[below] += entries.x
    rows[column + 1].band[below - 1] += entries.y
    rows[column + 2].band[below - 2] += entries.z


@inline
def add_block(rows: Records, column: int, below: int, block: Mat) -> None:
    """Couple the position at `column` (the block's rows) to the one `below` rows later."""
    add_column(rows, column, below, block.x)
    add_column(rows, column + 1, below - 1, block.y)
    add_column(rows, column + 2, below - 2, block.z)


@inline
def add_own_block(rows: Records, column: int, block: Mat) -> None:
    add_column(rows, column, 0, block.x)
    rows[column + 1].band[0] += block.y.y
    rows[column + 1].band[1] += block.y.z
    rows[column + 2].band[0] += block.z.z


@inline
def add_chord_terms(rows: Records, row: int, gradient: Vec, hessian: Mat) -> None:
    """Add the derivatives of an energy E(x₂ − x₁), where x₁ is the joint at `row`."""
    add_gradient(rows, row, -gradient)
    add_gradient(rows, row + STRIDE, gradient)
    add_own_block(rows, row, hessian)
    add_own_block(rows, row + STRIDE, hessian)
    add_block(rows, row, STRIDE, -hessian)


@inline
def add_roll_terms(
    rows: Records, row: int, gradient: float, stiffness: float, by_first: Vec, by_second: Vec
) -> None:
    """Add a link's derivatives by its roll, and by its roll and each of its joints."""
    rows[row + ROLL].value += gradient
    rows[row + ROLL].band[0] += stiffness
    add_row(rows, row, ROLL, by_first)
    add_column(rows, row + ROLL, STRIDE - ROLL, by_second)


@kernel
def clear(rows: Records) -> None:
    for row in rows:
        row.value = row.prescribed = row.is_prescribed = 0.0
        for k in range(BAND):
            row.band[k] = 0.0


@inline
def prescribe(rows: Records, row: int, step: float) -> None:
    """Prescribe one unknown's step, as a Dirichlet condition."""
    rows[row].is_prescribed, rows[row].prescribed = 1.0, step


def _emit_elimination(builder: Any, row: Any, inverse_pivot: Any, reach: int) -> None:
    """Emit the elimination of row j from each later row j + k that it reaches.

        g[j+k] −= H[j, j+k] g[j] / H[j, j]
        H[j+k, j+m] −= H[j, j+k] H[j, j+m] / H[j, j]

    These are a few vector operations for each row, which numba does not find itself.
    """
    part, whole = (ir.VectorType(ir.DoubleType(), count) for count in (_LANES, ROW_NUMBERS))
    zeros, index = ir.Constant(whole, None), ir.IntType(32)

    def lanes(vector: Any, picks: list[int]) -> Any:
        order = ir.Constant(ir.VectorType(index, len(picks)), picks)
        return builder.shuffle_vector(vector, ir.Constant(vector.type, None), order)

    def spread(number: Any, count: int) -> Any:
        return lanes(builder.insert_element(zeros, number, index(0)), [0] * count)

    numbers = builder.bitcast(row, ir.DoubleType().as_pointer())
    parts, column = builder.bitcast(row, part.as_pointer()), zeros
    for first in range(0, ROW_NUMBERS, _LANES):  # A load that spans two stores would stall.
        loaded = builder.load(builder.gep(parts, [index(first // _LANES)]), align=8)
        wide = lanes(loaded, [lane % _LANES for lane in range(ROW_NUMBERS)])
        picks = [n + ROW_NUMBERS * (first <= n < first + _LANES) for n in range(ROW_NUMBERS)]
        column = builder.shuffle_vector(
            column, wide, ir.Constant(ir.VectorType(index, ROW_NUMBERS), picks)
        )
    scaled = builder.fmul(column, spread(inverse_pivot, ROW_NUMBERS))
    for k in range(1, reach + 1):
        entry = spread(builder.load(builder.gep(numbers, [index(1 + k)])), _LANES)
        picks = [0, *range(1 + k, 2 + reach)]
        picks += [ROW_NUMBERS] * (-len(picks) % _LANES)  # These lanes pick zeros.
        for first in range(0, len(picks), _LANES):
            some = picks[first : first + _LANES]
            factors = entry, lanes(scaled, some)
            if k == 1 and first == 0:  # The next pivot should wait for as little as it can.
                factors = builder.fmul(entry, lanes(column, some)), spread(inverse_pivot, _LANES)
            later = builder.gep(parts, [index((k * ROW_NUMBERS + first) // _LANES)])
            change = builder.fmul(*factors, flags=["contract"])
            rest = builder.fsub(builder.load(later, align=8), change, flags=["contract"])
            builder.store(rest, later, align=8)


@intrinsic
def _eliminate(typing_context: Any, row: Any, inverse_pivot: Any, place: Any) -> Any:
    """Remove a row's unknown from the rows after it, given its place among its joint's rows."""
    return types.void(row, inverse_pivot, place), _emit_by_place


def _emit_by_place(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    row, inverse_pivot, place = arguments
    for each in range(STRIDE):
        with builder.if_then(builder.icmp_signed("==", place, place.type(each))):
            _emit_elimination(builder, row, inverse_pivot, BAND - 1 - each)


@inline
def _factor_row(near: Records, place: int) -> bool:
    row = near[place]
    if row.is_prescribed:
        for k in range(1, BAND - place):
            near[place + k].value += row.band[k] * row.prescribed
        return False
    pivot = row.band[0]
    inverse_pivot = 1.0 / pivot if pivot != 0.0 else 0.0
    _eliminate(row, inverse_pivot, place)  # type: ignore[call-arg]
    row.band[0] = inverse_pivot
    return bool(pivot < 0.0)


@kernel
def factor(rows: Records) -> int:
    """Factor in place, sweep the gradient forward, and count the negative pivots.

    All five rows of a joint reach to the same later row, so each is shorter than the last.
    """
    negative = 0
    for first in range(0, len(rows) - BAND, STRIDE):
        near = rows[first : first + BAND]
        negative += _factor_row(near, 0) + _factor_row(near, 1) + _factor_row(near, 2)
        negative += _factor_row(near, 3) + _factor_row(near, 4)
    return negative


@inline
def _substitute_row(near: Records, place: int) -> None:
    row = near[place]
    total = row.value
    for k in range(BAND - 1 - place, 0, -1):
        total += row.band[k] * near[place + k].value
    if row.is_prescribed:
        row.value, row.prescribed = row.prescribed, -total - row.band[0] * row.prescribed
    else:
        row.value = -total * row.band[0]


@kernel
def back_substitute(rows: Records) -> None:
    """Leave the Newton step in the values, and each prescribed row's reaction in `prescribed`.

    Δ[j] = −(g[j] + Σₖ H[j, j+k] Δ[j+k]) / H[j, j]
    """
    for first in range(len(rows) - BAND - STRIDE, -1, -STRIDE):
        near = rows[first : first + BAND]
        _substitute_row(near, 4)
        _substitute_row(near, 3)
        _substitute_row(near, 2)
        _substitute_row(near, 1)
        _substitute_row(near, 0)
