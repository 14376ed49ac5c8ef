"""Ouro's body: its numbers, and the MJCF and URDF made from them.

`JOINT_NAMES` runs from the tail to the head. `JOINT_RANGE` is the least and the greatest angle that
a servo is ever sent, in radians.
"""

from ouro_description._mjcf import mjcf
from ouro_description._urdf import urdf
from ouro_description.body import JOINT_NAMES, JOINT_RANGE

__all__ = ["JOINT_NAMES", "JOINT_RANGE", "mjcf", "urdf"]
