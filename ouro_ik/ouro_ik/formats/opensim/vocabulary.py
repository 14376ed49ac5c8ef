"""The children that OpenSim's elements may have, by which a misspelt one is known."""

from functools import lru_cache

from ouro_common.errors import meant_by

_TRIAL = "marker_file time_range"
_SOLVE = f"{_TRIAL} IKTaskSet coordinate_file output_motion_file"
_TWO_BODIES = "body_1 body_2 socket_body_1 socket_body_2"
# The key is the end of the parent's tag. Listed are the children that change an answer, and those
# that do not but look like one that does.
_CHILDREN = {
    "InverseKinematicsTool": f"{_SOLVE} model_file defaults",
    "Task": "apply weight value_type value",
    "ScaleTool": "mass GenericModelMaker ModelScaler MarkerPlacer defaults",
    "GenericModelMaker": "model_file marker_set_file",
    "ModelScaler": f"{_TRIAL} apply scaling_order MeasurementSet ScaleSet "
    "preserve_mass_distribution",
    "MarkerPlacer": f"{_SOLVE} apply max_marker_movement output_model_file output_joint_file "
    "output_muscle_file output_marker_file",
    "Measurement": "apply MarkerPairSet BodyScaleSet",
    "MarkerPair": "markers",
    "Scale": "apply scales segment axes",
    "Set": "objects defaults",
    "objects": "Body Coordinate Marker Measurement MarkerPair BodyScale Scale",
    "Model": "defaults gravity length_units BodySet JointSet ConstraintSet MarkerSet ForceSet",
    "Body": "mass mass_center Joint",
    "Joint": "socket_parent_frame socket_child_frame coordinates CoordinateSet frames reverse "
    "SpatialTransform parent_body location location_in_parent orientation orientation_in_parent",
    "SpatialTransform": "TransformAxis",
    "TransformAxis": "coordinates axis function",
    "Coordinate": "default_value default_speed_value range clamped locked prescribed",
    "PhysicalOffsetFrame": "socket_parent translation orientation",
    "Marker": "socket_parent_frame body location fixed",
    "CouplerConstraint": "scale_factor coupled_coordinates_function "
    "independent_coordinate_names dependent_coordinate_name",
    "Constraint": "isEnforced isDisabled",
    "PointConstraint": f"{_TWO_BODIES} location_body_1 location_body_2",
    "DistanceConstraint": f"{_TWO_BODIES} location_body_1 location_body_2 constant_distance",
    "LineConstraint": "line_direction_vec point_on_line point_on_follower",
    "WeldConstraint": "location_body_1 location_body_2 orientation_body_1 orientation_body_2",
    "CurvatureJoint": "neutral_angle_x_z_y length",
    "ScapulothoracicJoint": "scapula_winging_axis_origin scapula_winging_axis_direction",
    "StationDefinedFrame": "ab_axis ab_x_ac_axis",
    "Station": "socket_parent_frame location",
    "Sine": "amplitude omega phase offset",
    "StepFunction": "transition_start_time transition_end_time start_value end_value",
    "GCVSpline": "error_variance",
    "Function": "coefficients scale function",
    "Constant": "value",
}


@lru_cache(maxsize=4096)
def meant_child(parent: str, tag: str) -> str | None:
    """Return the child of `parent` that `tag` is a misspelling of, if any."""
    if parent == "CMC_Joint":  # This is a task of another tool.
        return None
    known = (words for end, words in _CHILDREN.items() if parent.endswith(end))
    return meant_by(tag, " ".join(known).split())
