"""The URDF: rooted at `base_link`, with the eight servos as its only moving joints."""

import math
from itertools import pairwise
from xml.etree.ElementTree import Element

from ouro_description import body
from ouro_description._xml import add, document
from ouro_description.design import PUBLISHED, Design
from ouro_description.inertia import centre_of_mass, inertia_tensor


def urdf(design: Design = PUBLISHED) -> str:
    """Return the robot as URDF text, rooted at `base_link`, with a revolute joint for each servo.

    Args:
        design: Its masses and servos. `ouro model --robot FILE` takes them from a profile.
    """
    robot = Element("robot", name="ouro")
    for name, colour in body.COLOURS.items():
        add(add(robot, "material", name=name), "color", rgba=(*colour, 1))
    add(robot, "link", name="base_link")
    _add_joint(robot, "base_joint", "fixed", "base_link", body.LINKS[0].name, (0, 0, 0))
    for link in design.links:
        _add_link(robot, link)
    lower, upper = body.JOINT_RANGE
    for name, (parent, child) in zip(body.JOINT_NAMES, pairwise(body.LINKS), strict=True):
        joint = _add_joint(robot, name, "revolute", parent.name, child.name, (body.PITCH, 0, 0))
        add(joint, "axis", xyz=body.JOINT_AXIS)
        effort, velocity = design.servo_torque, design.servo_speed
        add(joint, "limit", lower=lower, upper=upper, effort=effort, velocity=velocity)
        add(joint, "dynamics", damping=design.servo_damping, friction=body.SERVO_DRY_FRICTION)
    for imu, (index, position) in body.IMUS.items():
        add(robot, "link", name=imu)
        _add_joint(robot, f"{imu}_joint", "fixed", body.LINKS[index].name, imu, position)
    return document(robot)


def _add_joint(
    robot: Element, name: str, kind: str, parent: str, child: str, position: body.Vector
) -> Element:
    joint = add(robot, "joint", name=name, type=kind)
    add(joint, "parent", link=parent)
    add(joint, "child", link=child)
    add(joint, "origin", xyz=position)
    return joint


def _add_link(robot: Element, link: body.Link) -> None:
    element = add(robot, "link", name=link.name)
    inertial = add(element, "inertial")
    add(inertial, "origin", xyz=centre_of_mass(link))
    add(inertial, "mass", value=link.mass)
    tensor = inertia_tensor(link)
    moments = {f"i{'xyz'[i]}{'xyz'[j]}": tensor[i, j] for i in range(3) for j in range(i, 3)}
    add(inertial, "inertia", **moments)
    for part in link.parts:
        add(_add_solid(element, "visual", part), "material", name=part.colour)
        if part.collides:
            _add_solid(element, "collision", part)


def _add_solid(link: Element, role: str, part: body.Part) -> Element:
    solid = add(link, role, name=part.name)
    roll = math.pi / 2 if part.shape == "cylinder" else 0.0  # URDF cylinders lie along z.
    add(solid, "origin", xyz=part.centre, rpy=(roll, 0, 0))
    geometry = add(solid, "geometry")
    if part.shape == "box":
        add(geometry, "box", size=[2 * half for half in part.half_size])
    elif part.shape == "cylinder":
        add(geometry, "cylinder", radius=part.half_size[0], length=2 * part.half_size[1])
    else:
        add(geometry, "sphere", radius=part.half_size[0])
    return solid
