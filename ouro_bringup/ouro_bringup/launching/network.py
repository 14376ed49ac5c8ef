"""Keeping a real robot's nodes to this machine."""

import os

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PEERS = "ROS_STATIC_PEERS"
_OTHER_WAYS_OUT = (
    _PEERS,
    "ROS_DISCOVERY_SERVER",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
)


def discovery_environment(network: bool) -> dict[str, str]:
    """Return the variables that keep a node to this machine, or with `network` let it out.

    ROS's setup script exports `SUBNET`, so the environment shows no wish to share the robot. With
    these variables, `ouro_core.ros.transport` also binds the node's sockets to loopback.
    """
    given = os.environ.get(_RANGE) or "SUBNET"
    if network:
        is_shut_in = given == "LOCALHOST" and not os.environ.get(_PEERS)
        return {_RANGE: "SUBNET" if is_shut_in else given}
    cleared = {name: "" for name in _OTHER_WAYS_OUT if name in os.environ}
    return cleared | {_RANGE: "OFF" if given == "OFF" else "LOCALHOST"}
