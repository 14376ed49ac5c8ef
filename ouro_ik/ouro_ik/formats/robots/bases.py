"""The joints that URDF and MJCF have in common with a floating base."""

import numpy as np
from numpy.typing import ArrayLike

from ouro_common.errors import SettingError
from ouro_common.wording import shown
from ouro_ik.model.skeleton import Parameter
from ouro_ik.model.transforms import Quaternion, Translate

BASE = "base"  # This names the degrees of freedom of a floating base.


def free_slides(name: str, parameters: dict[str, Parameter], start: ArrayLike = 0.0) -> Translate:
    """Declare NAME_x, NAME_y and NAME_z."""
    names = tuple(f"{name}_{axis}" for axis in "xyz")
    for each, value in zip(names, np.broadcast_to(start, 3).tolist(), strict=True):
        declare(parameters, each, Parameter(value, -np.inf, np.inf))
    return Translate(names)


def ball(
    name: str,
    parameters: dict[str, Parameter],
    start: ArrayLike = (0, 0, 0, 1),
    most: float = np.inf,
) -> Quaternion:
    """Declare NAME_qx to NAME_qw, for a joint that can turn by `most` radians in any direction."""
    names = tuple(f"{name}_q{part}" for part in "xyzw")
    # A cone is a limit on w alone. Any other limit that a step met would stop the normalising.
    reach, least_w = (3.0, float(np.cos(most / 2))) if most < np.pi else (1.0, -1.0)
    lowers = [-reach] * 3 + [least_w]
    for each, value, lower in zip(names, np.ravel(start).tolist(), lowers, strict=True):
        declare(parameters, each, Parameter(float(value), lower, reach))
    return Quaternion(names)


def declare(parameters: dict[str, Parameter], name: str, parameter: Parameter) -> None:
    if name in parameters:
        raise SettingError(f"joint {shown(name)}", "two joints' values have this name; rename one")
    parameters[name] = parameter
