"""Small OpenSim models with the rarer joints and functions, and with loops."""

from ik.opensim_models import body, coordinate, coupler, linear, model, several, spatial

_POINTS = "<x>-1 -0.7 -0.5 -0.2 0 0.1 0.4 0.6 0.8 1</x><y>.3 .1 .16 .02 0 .05 .03 .2 .24 .4</y>"


def gcv(half_order, variance=0):
    settings = f"<half_order>{half_order}</half_order><error_variance>{variance}</error_variance>"
    return f"<GCVSpline>{settings}{_POINTS}</GCVSpline>"


def expression(text, variables="a"):
    parts = f"<expression>{text}</expression><variables>{variables}</variables>"
    return f"<ExpressionBasedFunction>{parts}</ExpressionBasedFunction>"


STEP = """<StepFunction><transition_start_time>-0.4</transition_start_time>
    <transition_end_time>0.6</transition_end_time><start_value>0.1</start_value>
    <end_value>-0.2</end_value></StepFunction>"""
SINE = "<Sine><amplitude>.2</amplitude><omega>2</omega><phase>.3</phase><offset>.1</offset></Sine>"
QUADRIC = """<MultivariatePolynomialFunction><coefficients>.01 .1 .2 -.3 .15 .05</coefficients>
    <dimension>2</dimension><order>2</order></MultivariatePolynomialFunction>"""
_TIMES = "<MultiplierFunction><function>{}</function><scale>1.2</scale></MultiplierFunction>"
# Each has the coordinates that it takes.
FUNCTIONS = {
    **{f"spline {n}": ("a", gcv(n)) for n in (1, 2, 3, 4)},
    "smoothed spline": ("a", gcv(2, 0.001)),
    "cross-validated spline": ("a", gcv(3, -1)),
    "step": ("a", STEP),
    "stairs": ("a", f"<PiecewiseConstantFunction>{_POINTS}</PiecewiseConstantFunction>"),
    "sine": ("a", SINE),
    "plane": ("a b", linear("0.3 -0.2", 0.1)),
    "quadric": ("b a", _TIMES.format(QUADRIC)),
    "expression": ("a b", expression("-x^2/9 + u*cos(in) - 2^x/1e1; u=tanh(x*in)", "x in")),
    "inverses": ("a", expression("asin(a/2)*acos(a/3) + atan(a)*erf(a) - log(2+a)*sqrt(2-a)")),
    "corners": ("a b", expression("min(a,b)*max(a,0.1) + abs(b)*step(a)*sinh(a)/sec(b)", "a b")),
}


def cam(used, function):
    """A body that turns with a and b, and both twists and slides by a function of them."""
    axes = spatial(
        rotation1=("0 0 1", "a", linear()),
        rotation2=("1 0 0", "b", linear()),
        rotation3=("0 1 0", used, function),
        translation1=("0.6 0.8 0", used, function),
    )
    return model([body("cam", "CustomJoint", "ground", coordinate("a") + coordinate("b"), axes)])


THORAX = """<thoracic_ellipsoid_radii_x_y_z>.08 .2 .11</thoracic_ellipsoid_radii_x_y_z>
    <scapula_winging_axis_origin>0.02 -0.03</scapula_winging_axis_origin>
    <scapula_winging_axis_direction>0.4</scapula_winging_axis_direction>"""
ARC = "<neutral_angle_x_z_y>0.1 -0.2 0.15</neutral_angle_x_z_y><length>0.4</length>"
TRUNK = model(
    [
        body("spine", "ConstantCurvatureJoint", "ground", several("bend", 3), ARC),
        body("scapula", "ScapulothoracicJoint", "spine", several("glide", 4), THORAX),
    ]
)

_AT_REST = {"at": "0 -0.3 0", "turned": "0 0 0"}
# Two arms of a ball and a gimbal joint, whose ends can be tied together.
_ARMS = [
    body("left", "BallJoint", "ground", several("l", 3), **_AT_REST),
    body("left_end", "GimbalJoint", "left", several("le", 3), **_AT_REST),
    body("right", "BallJoint", "ground", several("r", 3), at="0.1 -0.35 0", turned="0 0 0"),
    body("right_end", "GimbalJoint", "right", several("re", 3), **_AT_REST),
]
_ENDS = """<body_1>left_end</body_1><body_2>right_end</body_2>
    <location_body_1>0.05 -0.1 0</location_body_1>
    <location_body_2>-0.03 -0.04 0.02</location_body_2>"""
_TIES = {
    "point": f"<PointConstraint name='tie'>{_ENDS}</PointConstraint>",
    "distance": f"""<ConstantDistanceConstraint name='tie'>{_ENDS}
        <constant_distance>0.07</constant_distance></ConstantDistanceConstraint>""",
    "weld": f"""<WeldConstraint name='tie'>{_ENDS}<orientation_body_1>0.1 0 0.2</orientation_body_1>
        <orientation_body_2>0 0.1 0</orientation_body_2></WeldConstraint>""",
    "line": """<PointOnLineConstraint name='tie'><line_body>left_end</line_body>
        <line_direction_vec>2 -1 0.5</line_direction_vec><point_on_line>0 -0.1 0</point_on_line>
        <follower_body>right_end</follower_body><point_on_follower>0 -0.1 0</point_on_follower>
        </PointOnLineConstraint>""",
    "coupler": coupler("l0 le1", "re2", QUADRIC, 2),
    "sine coupler": coupler("l0", "r0", SINE),
}
LOOPS = {name: model(_ARMS, tie) for name, tie in _TIES.items()}
# Version 4 lets a joint close a loop. This form of it lets the joint hold its own offsets.
FOUR_BAR = """<OpenSimDocument Version="40000"><Model name="four_bar"><BodySet><objects>{}</objects>
    </BodySet><JointSet><objects>{}</objects></JointSet><MarkerSet><objects>{}</objects></MarkerSet>
    </Model></OpenSimDocument>""".format(
    "".join(f"<Body name='{n}'><mass>1</mass><inertia>1 1 1 0 0 0</inertia></Body>" for n in "abc"),
    "".join(
        f"""<PinJoint name="pin{i}"><socket_parent_frame>near</socket_parent_frame>
        <socket_child_frame>far</socket_child_frame>
        <coordinates>{coordinate(f"q{i}", angle)}</coordinates><frames>
        <PhysicalOffsetFrame name="near"><socket_parent>{parent}</socket_parent>
        <translation>{near}</translation></PhysicalOffsetFrame>
        <PhysicalOffsetFrame name="far"><socket_parent>/bodyset/{child}</socket_parent>
        <translation>{far}</translation></PhysicalOffsetFrame></frames></PinJoint>"""
        for i, (parent, near, child, far, angle) in enumerate(
            [
                ("/ground", "0 0 0", "a", "0 0 0", 0.0),
                ("/bodyset/a", "0 0.2 0", "b", "0 0 0", 0.0),
                ("/ground", "0.4 0 0", "c", "0 0 0", 0.0),
                ("/bodyset/b", "0.4 0.1 0", "c", "0 0.3 0", 0.0),
            ]
        )
    ),
    "".join(
        f"""<Marker name="{n}.1"><socket_parent_frame>/bodyset/{n}</socket_parent_frame>
        <location>0.1 0.2 0.05</location></Marker>"""
        for n in "abc"
    ),
)
LOOPS["four-bar"] = FOUR_BAR

STATIONS = """<OpenSimDocument Version="40600"><Model name="stations"><components>
    <Station name="a"><socket_parent_frame>/bodyset/thigh</socket_parent_frame>
        <location>0.05 -0.4 0.01</location></Station>
    <StationDefinedFrame name="knee"><socket_point_a>/a</socket_point_a>
        <socket_point_b>/markerset/b</socket_point_b><socket_point_c>/markerset/c</socket_point_c>
        <socket_origin_point>/markerset/b</socket_origin_point>
        <ab_axis>-z</ab_axis><ab_x_ac_axis>y</ab_x_ac_axis></StationDefinedFrame></components>
    <BodySet><objects><Body name="thigh"><mass>1</mass><inertia>1 1 1 0 0 0</inertia></Body>
        <Body name="shin"><mass>1</mass><inertia>1 1 1 0 0 0</inertia></Body></objects></BodySet>
    <JointSet><objects><BallJoint name="hip"><socket_parent_frame>/ground</socket_parent_frame>
        <socket_child_frame>/bodyset/thigh</socket_child_frame>
        <coordinates>{}</coordinates></BallJoint>
        <PinJoint name="hinge"><socket_parent_frame>/knee</socket_parent_frame>
        <socket_child_frame>/bodyset/shin</socket_child_frame>
        <coordinates>{}</coordinates></PinJoint></objects></JointSet>
    <MarkerSet><objects>{}</objects></MarkerSet></Model></OpenSimDocument>""".format(
    several("hip", 3),
    coordinate("bend"),
    "".join(
        f"""<Marker name="{name}"><socket_parent_frame>/bodyset/{on}</socket_parent_frame>
        <location>{at}</location></Marker>"""
        for name, on, at in [
            ("b", "thigh", "-0.04 -0.42 0.03"),
            ("c", "thigh", "0.01 -0.1 0.06"),
            ("tip", "shin", "0.1 -0.3 0.05"),
        ]
    ),
)
