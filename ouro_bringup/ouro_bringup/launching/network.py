"""Keeping a real robot's nodes to this machine."""

import os

from ouro_bringup.installation import shared_path

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def discovery_environment(network: bool, middleware: str) -> dict[str, str]:
    """Return the environment variables that a node must start with.

    ROS's setup script exports `SUBNET`, so the environment shows no wish to share the robot.
    `LOCALHOST` alone only stops a node from looking for others: Fast DDS still listens on every
    interface, and answers any computer that names this one as a static peer.

    Args:
        network: Leave discovery as ROS is set up.
        middleware: The name of the RMW implementation.
    """
    given = os.environ.get(_RANGE) or "SUBNET"
    if network or given == "OFF":
        return {_RANGE: given}
    local = {_RANGE: "LOCALHOST", "ROS_STATIC_PEERS": "", "ROS_DISCOVERY_SERVER": ""}
    if not middleware.startswith("rmw_fastrtps"):
        return local
    profile = str(shared_path("config/loopback.xml"))
    return local | {
        _RANGE: "SYSTEM_DEFAULT",  # With any other, ROS adds a transport to the profile's.
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,  # Fast DDS 3 reads this name.
    }
