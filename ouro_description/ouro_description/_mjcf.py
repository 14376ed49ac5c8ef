"""The MuJoCo model: the robot lying flat on its floor."""

from itertools import pairwise
from xml.etree.ElementTree import Element

from ouro_description import body
from ouro_description._xml import Value, add, document
from ouro_description.design import PUBLISHED, Design

_LATCH_SIDES = {"left": body.LATCH_HALF_WIDTH, "right": -body.LATCH_HALF_WIDTH}


def mjcf(design: Design = PUBLISHED) -> str:
    """Return the robot as MJCF text for MuJoCo, with the published solver and contact settings.

    Args:
        design: Its masses and servos. `ouro model --robot FILE` takes them from a profile.
    """
    root = Element("mujoco", model="ouro")
    add(root, "compiler", angle="radian")
    add(
        root,
        "option",
        timestep=0.002,
        gravity=(0, 0, -body.GRAVITY),
        integrator="implicitfast",
        cone="elliptic",
        impratio=body.FRICTION_HARDNESS,
    )
    _add_defaults(add(root, "default"), design)
    world = add(root, "worldbody")
    _add_floor(root, world)
    _add_links(world, design)

    contact = add(root, "contact")
    # Head and tail are neighbours too, once latched.
    for link, neighbour in pairwise((*body.LINKS, body.LINKS[0])):
        add(contact, "exclude", body1=link.name, body2=neighbour.name)
    equality = add(root, "equality")
    for side in _LATCH_SIDES:
        sites = {"site1": f"tail_{side}", "site2": f"head_{side}"}
        solref = (body.LATCH_SOFTNESS.time_constant, 1)
        add(equality, "connect", name=f"latch_{side}", active="false", solref=solref, **sites)
    actuators = add(root, "actuator")
    for joint in body.JOINT_NAMES:
        add(actuators, "position", name=joint, joint=joint)
    sensors = add(root, "sensor")
    for kind in ("accelerometer", "gyro"):
        for imu in body.IMUS:
            add(sensors, kind, name=f"{imu}_{kind}", site=imu)
    return document(root)


def _add_defaults(default: Element, design: Design) -> None:
    add(
        default,
        "geom",
        condim=3,
        friction=(body.FLOOR_FRICTION, 0.005, 0.0001),
        solref=(body.CONTACT_SOFTNESS.time_constant, 1),
        solimp=body.CONTACT_SOFTNESS[1:],
    )
    add(
        default,
        "joint",
        axis=body.JOINT_AXIS,
        solreflimit=(body.STOP_SOFTNESS.time_constant, 1),
        solimplimit=body.STOP_SOFTNESS[1:],
    )
    add(
        default,
        "position",
        kp=body.SERVO_STIFFNESS,
        ctrlrange=body.JOINT_RANGE,
        forcerange=(-design.servo_torque, design.servo_torque),
    )
    add(default, "site", size=0.002, group=3)


def _add_floor(root: Element, world: Element) -> None:
    assets = add(root, "asset")
    squares: dict[str, Value] = {"rgb1": (0.86, 0.86, 0.84), "rgb2": (0.76, 0.77, 0.76)}
    add(assets, "texture", name="floor", type="2d", builtin="checker", width=8, height=8, **squares)
    add(assets, "material", name="floor", texture="floor", texrepeat=(10, 10), texuniform="true")
    add(world, "light", pos=(0, -1, 2), dir=(0, 0.4, -1), directional="true")
    add(world, "geom", name="floor", type="plane", size=(0, 0, 0.1), material="floor")


def _add_links(world: Element, design: Design) -> None:
    tail = add(world, "body", name=body.LINKS[0].name, pos=(0, 0, body.TREAD_RADIUS))
    add(tail, "freejoint", name="root")
    elements = [tail]
    for number, (link, joint) in enumerate(zip(body.LINKS[1:], body.JOINT_NAMES, strict=True), 1):
        elements.append(add(elements[-1], "body", name=link.name, pos=(body.PITCH, 0, 0)))
        _add_hinges(elements[-1], f"slop{number}", joint, design.servo_damping)
    for element, link in zip(elements, design.links, strict=True):
        for part in link.parts:
            _add_part(element, link, part)
    for imu, (index, position) in body.IMUS.items():
        add(elements[index], "site", name=imu, pos=position)
    ends = (("tail", elements[0], body.TAIL_POINT), ("head", elements[-1], body.HEAD_POINT))
    for end, element, (x, y, z) in ends:
        add(element, "site", name=end, pos=(x, y, z))
        for side, shift in _LATCH_SIDES.items():
            add(element, "site", name=f"{end}_{side}", pos=(x, y + shift, z))


def _add_hinges(element: Element, slop: str, servo: str, damping: float) -> None:
    add(
        element,
        "joint",
        name=slop,
        range=(-body.BACKLASH, body.BACKLASH),
        damping=body.BACKLASH_DAMPING,
        armature=body.BACKLASH_ARMATURE,
    )
    add(
        element,
        "joint",
        name=servo,
        range=body.JOINT_RANGE,
        damping=damping,
        armature=body.SERVO_ARMATURE,
        frictionloss=body.SERVO_DRY_FRICTION,
    )


def _add_part(element: Element, link: body.Link, part: body.Part) -> None:
    shapes: dict[str, dict[str, Value]] = {
        "box": {"size": part.half_size},
        "cylinder": {"size": part.half_size[:2], "zaxis": (0, 1, 0)},
        "sphere": {"size": part.half_size[0]},
    }
    ghost = {} if part.collides else {"contype": 0, "conaffinity": 0}
    add(
        element,
        "geom",
        name=f"{link.name}_{part.name}",
        type=part.shape,
        pos=part.centre,
        mass=part.mass,
        rgba=(*body.COLOURS[part.colour], 1),
        **shapes[part.shape],
        **ghost,
    )
