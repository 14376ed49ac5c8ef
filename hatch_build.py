"""Give the wheel the files through which ROS finds each package, its nodes and its data."""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_INDEX = "share/ament_index/resource_index/packages"
_DATA_FOLDERS = ("config", "launch", "rviz", "urdf")
# The executables are those that each setup.py gives colcon. `ouro` runs as its whole package.
_ENTRY_POINT = re.compile(r'"(\w+) = ([\w.]+):main"')

# An installer rewrites no shebang outside bin/, so the script looks for its environment's Python.
_SCRIPT = """#!/bin/sh
python="$(dirname "$0")/../../bin/python3"
[ -x "$python" ] || python=python3
exec "$python" -m {module} "$@"
"""


class RosFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        shared = build_data["shared_data"]
        for manifest in Path(self.root).glob("ouro_*/package.xml"):
            package, name = manifest.parent, manifest.parent.name
            shared[str(package / "resource" / name)] = f"{_INDEX}/{name}"
            for path in (manifest, *(package / folder for folder in _DATA_FOLDERS)):
                if path.exists():
                    shared[str(path)] = f"share/{name}/{path.name}"
            for executable, module in _ENTRY_POINT.findall((package / "setup.py").read_text()):
                script = Path(self._folder.name, module)
                script.write_text(_SCRIPT.format(module=module.removesuffix(".cli")))
                script.chmod(0o755)
                shared[str(script)] = f"lib/{name}/{executable}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
