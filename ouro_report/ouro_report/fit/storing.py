"""Keeping a fitted profile with the robot that was recorded, and with no other."""

from ouro_common.messages import warn
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo, RobotKind
from ouro_description.design import PUBLISHED
from ouro_hardware.calibration import Calibration
from ouro_hardware.store import RobotStore
from ouro_report.fit.twin import only_fitted, unfitted


def store_fitted(robot: RobotInfo, fitted: RobotProfile) -> RobotStore | None:
    """Merge a fitted profile into the recorded robot's stored one, and return where it went.

    Offsets belong to one calibration, and strengths to one body. Most robots also share one id. So
    a bag whose calibration or body is not the stored one is of another robot, or of this one as it
    no longer is, and nothing is stored.
    """
    if robot.kind is RobotKind.SIMULATED or robot.robot_id is None:
        return None
    store = RobotStore(robot.robot_id, emulated=robot.kind is RobotKind.EMULATED)
    stored, calibration = store.profile(), store.calibration() or Calibration()
    if calibration != Calibration.parse(robot.calibration or {}):
        difference = "calibration"
    elif fitted.design() != robot.design or stored.design() not in (PUBLISHED, robot.design):
        difference = "body"
    else:
        unfitted(robot.profile).merged(stored).merged(only_fitted(fitted)).save(store.profile_path)
        return store
    warn(
        f"The profile is not stored for {store}, whose {difference} is not the one that was "
        "fitted. If it is the same robot, record it again."
    )
    return None
