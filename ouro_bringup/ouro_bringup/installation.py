"""What this machine has, and where our own data files are."""

import atexit
import os
import tempfile
from pathlib import Path

from ouro_common.errors import OuroError


def _ament_prefixes() -> list[Path]:
    return [
        Path(each) for each in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if each
    ]


def ros_executable(package: str, executable: str) -> Path | None:
    paths = (prefix / "lib" / package / executable for prefix in _ament_prefixes())
    return next((path for path in paths if path.is_file()), None)


def shared_path(name: str) -> Path:
    """Find a data file or folder of ours, in the checkout or where colcon or pip put it."""
    package = Path(__file__).resolve().parents[1]
    places = [package, package.parent] if (package / "package.xml").is_file() else []
    places += [prefix / "share" / "ouro_bringup" for prefix in package.parents]
    for place in places:
        if (place / name).exists():
            return place / name
    raise OuroError(f"this install of Ouro lacks {name}. Install it again.")


def user_or_example_path(text: str) -> Path:
    """Find a shipped `examples/...` from any folder, unless that folder has such a file."""
    path = Path(text)
    if path.parts[:1] != ("examples",) or path.exists():
        return path
    shipped = shared_path("examples").parent / path
    return shipped if shipped.is_file() else path


def rviz_config(namespace: str) -> Path:
    """Return the shipped configuration, or a temporary copy of it with a robot's frame prefix."""
    shipped = shared_path("rviz/ouro.rviz")
    if not namespace:
        return shipped
    text = shipped.read_text().replace('TF Prefix: ""', f"TF Prefix: {namespace}")
    for frame in ("odom", "base_footprint"):
        text = text.replace(f"Frame: {frame}", f"Frame: {namespace}/{frame}")
    with tempfile.NamedTemporaryFile("w", suffix=".rviz", delete=False) as file:
        file.write(text)
    atexit.register(Path(file.name).unlink, missing_ok=True)
    return Path(file.name)
