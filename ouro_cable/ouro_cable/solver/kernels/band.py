"""Assemble the symmetric banded Newton system H Δ = −g, and solve it by H = L D Lᵀ."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ouro_cable.solver.kernels.algebra import Mat, Vec
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import BAND, ROLL, ROW_NUMBERS, STRIDE, Records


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


def _emit_elimination(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Emit the elimination of row j from each later row j + k in the band.

        g[j+k] −= H[j, j+k] g[j] / H[j, j]
        H[j+k, j+m] −= H[j, j+k] H[j, j+m] / H[j, j]

    A row is 16 numbers, so this is a vector operation or two, which numba does not find itself.
    """
    row, inverse_pivot = arguments
    whole = ir.VectorType(ir.DoubleType(), ROW_NUMBERS)
    rows, zeros = builder.bitcast(row, whole.as_pointer()), ir.Constant(whole, None)
    column = builder.load(rows, align=8)

    def lanes(vector: Any, picks: list[int]) -> Any:
        order = ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks)
        return builder.shuffle_vector(vector, zeros, order)

    scale = builder.insert_element(zeros, inverse_pivot, ir.IntType(32)(0))
    for k in range(1, BAND):
        picks = [0, *range(1 + k, 1 + BAND)]
        picks += [ROW_NUMBERS] * (-len(picks) % 8)  # These lanes pick zeros.
        # The pivot comes in last, so that the rest need not wait for its division.
        product = builder.fmul(lanes(column, [1 + k] * len(picks)), lanes(column, picks))
        change = builder.fmul(product, lanes(scale, [0] * len(picks)), flags=["contract"])
        later = builder.bitcast(builder.gep(rows, [ir.IntType(32)(k)]), change.type.as_pointer())
        builder.store(
            builder.fsub(builder.load(later, align=8), change, flags=["contract"]), later, align=8
        )


@intrinsic
def _eliminate(typing_context: Any, row: Any, inverse_pivot: Any) -> Any:
    """Remove a row's unknown from the rows after it."""
    return types.void(row, inverse_pivot), _emit_elimination


@kernel
def factor(rows: Records) -> int:
    """Factor in place, sweep the gradient forward, and count the negative pivots."""
    negative = 0
    for j in range(len(rows) - BAND):
        row = rows[j]
        if row.is_prescribed:
            for k in range(1, BAND):
                rows[j + k].value += row.band[k] * row.prescribed
        else:
            negative += row.band[0] < 0.0
            inverse_pivot = 1.0 / row.band[0] if row.band[0] != 0.0 else 0.0
            _eliminate(row, inverse_pivot)  # type: ignore[call-arg]
            row.band[0] = inverse_pivot
    return negative


@kernel
def back_substitute(rows: Records) -> None:
    """Leave the Newton step in the values, and each prescribed row's reaction in `prescribed`.

    Δ[j] = −(g[j] + Σₖ H[j, j+k] Δ[j+k]) / H[j, j]
    """
    for j in range(len(rows) - BAND - 1, -1, -1):
        near = rows[j : j + BAND]
        row, total = near[0], near[0].value
        for k in range(BAND - 1, 0, -1):
            total += row.band[k] * near[k].value
        if row.is_prescribed:
            row.value, row.prescribed = row.prescribed, -total - row.band[0] * row.prescribed
        else:
            row.value = -total * row.band[0]
