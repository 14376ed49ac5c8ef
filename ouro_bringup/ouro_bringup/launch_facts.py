"""What a launch must know, but cannot work out on a Python that has only ROS."""

import json
import sys
from pathlib import Path
from typing import Any

from ouro_common.errors import OuroError


def _urdf(profile: str) -> str:
    from ouro_core.profile import design_for
    from ouro_description import urdf

    return urdf(design_for(profile))


def _scene_urdf(path: str) -> list[str]:
    """The text of a scene's URDF, and the name of its root link."""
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
    except ModuleNotFoundError as error:
        return (
            f"{sys.executable} built this workspace, and has no {error.name}. Activate the "
            "environment that Ouro is installed in, and run `python -m colcon build` again."
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
