"""Names for NumPy's array types, and the arithmetic that our small networks share."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]


def lstm_step(gates: Array, cell: Array) -> tuple[Array, Array]:
    """Return an LSTM's next output and cell, from its four gates' sums in PyTorch's order."""
    gates = gates.reshape(4, -1)
    take, keep, _, show = 0.5 + 0.5 * np.tanh(0.5 * gates)
    cell = keep * cell + take * np.tanh(gates[2])
    return show * np.tanh(cell), cell
