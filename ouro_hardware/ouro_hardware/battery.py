"""The charge of the robot's pack, as far as its voltage shows it."""

import numpy as np

from ouro_core.backend import LOW_BATTERY_VOLTS, NO_PACK_VOLTS


def battery_share(volts: float) -> float | None:
    """Return the share of its charge that a resting pack holds, or None on a bench supply.

    The curve is an assumed one for two LiPo cells, V = 7.3 + 1.1 c² - 0.9 exp(-c / 0.06). It is
    flat below half charge, where 0.1 V of error in the robot's reading is worth up to a fifth.
    """
    if volts < NO_PACK_VOLTS:
        return None
    if volts <= LOW_BATTERY_VOLTS:
        return 0.0
    charge = np.linspace(0, 1, 101)
    return float(np.interp(volts, 7.3 + 1.1 * charge**2 - 0.9 * np.exp(-charge / 0.06), charge))
