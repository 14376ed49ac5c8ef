"""Small OpenSim models and setups of our own, written as OpenSim 3 writes them."""

import numpy as np

import ouro_ik

SPLINE = "<SimmSpline><x>-2 -1.2 -0.5 0 0.3</x><y>-0.42 -0.405 -0.4 -0.396 -0.397</y></SimmSpline>"


def linear(slope=1, intercept=0):
    return f"<LinearFunction><coefficients>{slope} {intercept}</coefficients></LinearFunction>"


def coordinate(name, default=0.0, span="-3 3", clamped=False, locked=False):
    return f"""<Coordinate name="{name}"><default_value>{default}</default_value>
        <range>{span}</range><clamped>{str(clamped).lower()}</clamped>
        <locked>{str(locked).lower()}</locked></Coordinate>"""


def spatial(**axes):
    """Each axis is (direction, coordinate, function); those left out stay still."""
    still = "<Constant><value>0</value></Constant>"
    names = [f"{kind}{n}" for kind in ("rotation", "translation") for n in (1, 2, 3)]
    parts = []
    for name, unit in zip(names, ["1 0 0", "0 1 0", "0 0 1"] * 2, strict=True):
        direction, used, function = axes.get(name, (unit, "", still))
        parts.append(f"""<TransformAxis name="{name}"><coordinates>{used}</coordinates>
            <axis>{direction}</axis><function>{function}</function></TransformAxis>""")
    return f"<SpatialTransform>{''.join(parts)}</SpatialTransform>"


def body(name, kind, parent, coordinates="", extra="", at="0.1 -0.2 0.05", turned="0.2 -0.1 0.3"):
    inertia = "".join(
        f"<inertia_{a}>{v}</inertia_{a}>" for a, v in (("xx", 3), ("yy", 2), ("zz", 4))
    )
    return f"""
<Body name="{name}"><mass>2</mass><mass_center>0 -0.1 0</mass_center>{inertia}
  <Joint><{kind} name="{name}_joint"><parent_body>{parent}</parent_body>
    <location_in_parent>{at}</location_in_parent>
    <orientation_in_parent>{turned}</orientation_in_parent>
    <location>0 0.02 0.01</location><orientation>{turned}</orientation>
    <CoordinateSet><objects>{coordinates}</objects></CoordinateSet>{extra}
  </{kind}></Joint></Body>"""


def coupler(source, follower, function, factor=1):
    return f"""<CoordinateCouplerConstraint name="{follower}_coupler">
        <coupled_coordinates_function>{function}</coupled_coordinates_function>
        <independent_coordinate_names>{source}</independent_coordinate_names>
        <dependent_coordinate_name>{follower}</dependent_coordinate_name>
        <scale_factor>{factor}</scale_factor></CoordinateCouplerConstraint>"""


def model(bodies, constraints="", gravity="0 -9.8 0"):
    """Three markers on each body, NAME.1 to NAME.3. The first on the pelvis is fixed."""
    names = [text.split('"')[1] for text in bodies]
    markers = (
        f"""<Marker name="{name}.{n}"><body>{name}</body><location>{at}</location>
            <fixed>{str((name, n) == ("pelvis", 1)).lower()}</fixed></Marker>"""
        for name in names
        for n, at in enumerate(["0.1 0 0.03", "0 -0.3 0.05", "-0.05 -0.1 -0.08"], start=1)
    )
    return f"""<?xml version="1.0" encoding="UTF-8" ?>
<OpenSimDocument Version="30000"><Model name="ours"><gravity>{gravity}</gravity>
<length_units>meters</length_units>
<BodySet><objects><Body name="ground"><mass>0</mass><Joint/></Body>
{"".join(bodies)}</objects></BodySet>
<ConstraintSet><objects>{constraints}</objects></ConstraintSet>
<MarkerSet><objects>{"".join(markers)}</objects></MarkerSet></Model></OpenSimDocument>"""


def several(prefix, count):
    return "".join(coordinate(f"{prefix}{n}", default=0.1 * n) for n in range(count))


PELVIS = body(
    "pelvis",
    "CustomJoint",
    "ground",
    "".join(map(coordinate, ["tilt", "list", "turn", "tx", "ty", "tz"])),
    spatial(
        rotation1=("0 0 1", "tilt", linear()),
        rotation2=("1 0 0", "list", linear()),
        rotation3=("0 1 0", "turn", linear()),
        translation1=("1 0 0", "tx", linear()),
        translation2=("0 1 0", "ty", linear()),
        translation3=("0 0 1", "tz", linear()),
    ),
    at="0 0 0",
    turned="0 0 0",
)
_WOBBLE = "<PolynomialFunction><coefficients>0.02 -0.1 0.05 0</coefficients></PolynomialFunction>"
_GLIDE = f"<MultiplierFunction><function>{SPLINE}</function><scale>1.1</scale></MultiplierFunction>"
LEG_BODIES = [
    PELVIS,
    body("femur", "BallJoint", "pelvis", several("hip", 3)),
    body(
        "tibia",
        "CustomJoint",
        "femur",
        coordinate("knee", -0.2, "-2 0.1", clamped=True),
        spatial(
            rotation1=("0 0 1", "knee", linear()),
            rotation2=("0 1 0", "knee", _WOBBLE),
            rotation3=("1 0 0", "", "<Constant><value>0.05</value></Constant>"),
            translation2=("0 1 0", "knee", _GLIDE),
        ),
    ),
    body(
        "foot",
        "CustomJoint",
        "tibia",
        coordinate("ankle"),
        spatial(rotation1=("-0.1 -0.17 0.98", "ankle", linear(-1))),
    ),
    body("toes", "PinJoint", "foot", coordinate("mtp", 0.1, locked=True)),
    body("patella", "PinJoint", "femur", coordinate("beta")),
]
LEG = model(LEG_BODIES, coupler("knee", "beta", linear(0.8, 0.1), 0.5))

_STEPS = "<PiecewiseLinearFunction><x>-1 0 0.5</x><y>0.1 0 0.2</y></PiecewiseLinearFunction>"
_THREE = "<NaturalCubicSpline><x>-0.2 0 0.3</x><y>0.1 0 0.05</y></NaturalCubicSpline>"
EVERY_JOINT = model(
    [
        body("free", "FreeJoint", "ground", several("free", 6)),
        body("planar", "PlanarJoint", "free", several("planar", 3)),
        body("universal", "UniversalJoint", "planar", several("universal", 2)),
        body("gimbal", "GimbalJoint", "free", several("gimbal", 3)),
        body("weld", "WeldJoint", "gimbal"),
        body("slider", "SliderJoint", "weld", several("slider", 1)),
        body(
            "egg",
            "EllipsoidJoint",
            "weld",
            several("egg", 3),
            "<radii_x_y_z>.1 .2 .3</radii_x_y_z>",
        ),
        body("backward", "UniversalJoint", "egg", several("back", 2), "<reverse>true</reverse>"),
        body(
            "cam",
            "CustomJoint",
            "slider",
            coordinate("cam") + coordinate("follower"),
            spatial(
                rotation1=("0 0 1", "cam", linear(0.5)),
                rotation2=("1 0 0", "follower", _THREE),
                rotation3=("0 1 0", "cam", _STEPS),
                translation1=("0.6 0.8 0", "follower", SPLINE),
            ),
        ),
    ],
    coupler("gimbal1", "follower", _WOBBLE, 3) + coupler("planar0", "slider0", SPLINE),
)


def stride(leg, frames=30, noise=0.0):
    """Poses of the leg, and its markers in its own axes, at 50 Hz from 1 s on."""
    phases = np.linspace(0, 3, frames)[:, None] + np.arange(len(leg.dof_names))
    poses = 0.3 * np.sin(phases)
    poses[:, leg.dof_names.index("knee")] -= 0.6
    points = leg.handle_positions(poses)
    points += np.random.default_rng(0).normal(0, noise, points.shape)
    return poses, ouro_ik.Markers(points, leg.handle_names, rate=50, first_frame=51)


def task(name, weight, kind="Marker", apply=True, value_type="", value=0):
    values = f"<value_type>{value_type}</value_type><value>{value}</value>" * bool(value_type)
    return f"""<IK{kind}Task name="{name}"><apply>{str(apply).lower()}</apply>
        <weight>{weight}</weight>{values}</IK{kind}Task>"""


def ik_setup(tasks, extra="<time_range>1.1 1.405</time_range>"):
    return f"""<OpenSimDocument Version="30000"><InverseKinematicsTool name="ours">
        <model_file>leg.osim</model_file><marker_file>stride.trc</marker_file>
        <output_motion_file>stride.mot</output_motion_file><accuracy>1e-12</accuracy>{extra}
        <IKTaskSet><objects>{"".join(tasks)}</objects></IKTaskSet>
        </InverseKinematicsTool></OpenSimDocument>"""


def read_mot(path):
    names, *rows = path.read_text().split("endheader\n")[1].splitlines()
    return dict(zip(names.split(), np.loadtxt(rows, ndmin=2).T, strict=True))
