"""Ouro's launch files, the ouro command, and `connect` for scripts."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ouro_bringup.connection import connect
    from ouro_policy.scripted_robot import Robot

__all__ = ["Robot", "connect"]


def __getattr__(name: str) -> Any:
    """Imports late, because launch files load this package on a Python that has only ROS."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ouro_bringup import connection

    return getattr(connection, name)
