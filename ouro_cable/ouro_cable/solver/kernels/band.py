"""The symmetric banded Newton system: adding to it, and solving it by LDLᵀ."""

from ouro_cable.solver.kernels.algebra import Mat, Vec
from ouro_cable.solver.kernels.jit import inline, kernel
from ouro_cable.solver.kernels.records import BAND, ROLL, STRIDE, Records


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
    """Add the derivatives of an energy of the vector from the joint at `row` to the next."""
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
        row.value = 0.0
        for k in range(BAND):
            row.band[k] = 0.0


@kernel
def factor(rows: Records) -> int:
    """Factor in place, sweep the gradient forward, and count the negative pivots."""
    negative = 0
    for j in range(len(rows) - BAND):
        column = rows[j].band
        negative += column[0] < 0.0
        inverse_pivot = 1.0 / column[0] if column[0] != 0.0 else 0.0
        value = rows[j].value
        for k in range(1, BAND):
            multiplier = column[k] * inverse_pivot
            later = rows[j + k]
            later.value -= multiplier * value
            for m in range(BAND - k):
                later.band[m] -= multiplier * column[k + m]
        column[0] = inverse_pivot
    return negative


@kernel
def back_substitute(rows: Records) -> None:
    """Leave the Newton step, −H⁻¹g, in the values."""
    for j in range(len(rows) - BAND - 1, -1, -1):
        column = rows[j].band
        total = rows[j].value
        for k in range(BAND - 1, 0, -1):
            total += column[k] * rows[j + k].value
        rows[j].value = -total * column[0]
