"""Ouro's body: its numbers, and the MJCF and URDF made from them."""

from ouro_description._mjcf import mjcf
from ouro_description._urdf import urdf
from ouro_description.body import JOINT_NAMES, JOINT_RANGE

__all__ = ["JOINT_NAMES", "JOINT_RANGE", "mjcf", "urdf"]
