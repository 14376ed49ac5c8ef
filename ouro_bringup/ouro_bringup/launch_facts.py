"""What a launch must know, but cannot work out on a Python that has only ROS."""

import json
import sys
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from ouro_common.errors import OuroError


def _check_libraries(*modules: str) -> None:
    """Import those nodes, unless pip has installed Ouro and so all that they need."""
    if not any(distributions(name="ouro")):
        for module in modules:
            import_module(module)


def _urdf(arguments: str) -> str:
    """Return the URDF of the robot that a launch's arguments, as JSON, stand for."""
    from ouro_bag.robot.opening import open_robot_bag, recorded_robot
    from ouro_core.profile import profile_for
    from ouro_core.robot_info import RobotInfo
    from ouro_description import urdf
    from ouro_hardware.store import RobotStore

    settings = json.loads(arguments)
    if "bag" in settings:
        with open_robot_bag(Path(settings["bag"]), settings["bag_namespace"] or None) as bag:
            return urdf(recorded_robot(bag, settings["robot"]).design)
    profile = profile_for(settings["robot"])
    if "robot_id" in settings:
        profile = RobotStore(settings["robot_id"]).profile().merged(profile)
    return urdf(RobotInfo(profile=profile).design)


def _scene_urdf(path: str) -> list[str]:
    """Return the text of a scene's URDF, and the name of its root link."""
    from ouro_cable.scene.scene import Scene, surroundings_of

    if (robot := surroundings_of(Scene.load(path)).robot) is None:
        raise OuroError(f"{path} has no robot to play. Give its cycle a urdf and joints.")
    return [robot.urdf.text, robot.urdf.root]


def _check_faults(faults: str) -> None:
    from ouro_hardware.emulator.faults import parse_faults

    parse_faults(faults)


def _bag_has_body(path: str, namespace: str) -> bool:
    from ouro_bag.robot.opening import open_robot_bag

    with open_robot_bag(Path(path), namespace or None) as bag:
        return "joint_states" in bag and "odom" in bag


_QUESTIONS: dict[str, Any] = {
    "check_libraries": _check_libraries,
    "urdf": _urdf,
    "scene_urdf": _scene_urdf,
    "check_faults": _check_faults,
    "bag_has_body": _bag_has_body,
}


def answer(question: str, *arguments: str) -> Any:
    return _QUESTIONS[question](*arguments)


def main() -> int | str:
    try:
        print(json.dumps(answer(*sys.argv[1:])))
    except (OuroError, OSError) as error:
        return str(error)
    except ImportError as error:
        return (
            f"{sys.executable} built this workspace, and lacks Ouro's libraries ({error}). "
            "Activate the environment in which you ran `pip install .`, delete build/ and "
            "install/, and run `python -m colcon build`. The README has the recipe."
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
