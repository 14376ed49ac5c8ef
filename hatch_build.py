"""Gives the wheel the `lib/PACKAGE/EXECUTABLE` files through which `ros2 run` finds a node."""

import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# An installer rewrites no shebang outside bin/, so the script looks for its environment's Python.
_SCRIPT = """#!/bin/sh
python="$(dirname "$0")/../../bin/python3"
[ -x "$python" ] || python=python3
exec "$python" -m {module} "$@"
"""


class RosExecutables(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        modules = {
            "ouro_bringup/ouro": "ouro_bringup",
            "ouro_bringup/launch_facts": "ouro_bringup.launch_facts",
        }
        for node in Path(self.root).glob("ouro_*/ouro_*/*_node.py"):
            modules[f"{node.parent.name}/{node.stem}"] = f"{node.parent.name}.{node.stem}"
        for executable, module in modules.items():
            script = Path(self._folder.name, module)
            script.write_text(_SCRIPT.format(module=module))
            script.chmod(0o755)
            build_data["shared_data"][str(script)] = f"lib/{executable}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
