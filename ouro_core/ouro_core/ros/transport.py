"""Keeping one frozen process from stalling the others.

On one computer, Fast DDS passes messages through shared memory. When a process stops reading them,
the next publisher checks on it, and waits a full second for its answer, even if the subscription is
best-effort. That is a gap in control. A UDP socket that is full only drops what it is sent.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_PROFILE_FILES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_USERS_SETTINGS = (*_PROFILE_FILES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_DISCOVERY_SERVER")

# The range LOCALHOST always adds shared memory. It also listens on every interface, and answers
# any computer that names this one as a static peer. This profile is that range without either.
_LOCALHOST_PROFILE = """<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors><transport_descriptor>
    <transport_id>udp</transport_id>
    <type>UDPv4</type>
    <maxInitialPeersRange>32</maxInitialPeersRange>
    <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
  </transport_descriptor></transport_descriptors>
  <participant profile_name="localhost" is_default_profile="true"><rtps>
    <userTransports><transport_id>udp</transport_id></userTransports>
    <useBuiltinTransports>false</useBuiltinTransports>
    <builtin>
      <metatrafficUnicastLocatorList>
        <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
      </metatrafficUnicastLocatorList>
      <initialPeersList>
        <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
      </initialPeersList>
    </builtin>
  </rtps></participant>
</profiles>
"""


@contextmanager
def without_shared_memory() -> Iterator[None]:
    """Make the process's first ROS node use UDP alone. Call `rclpy.init` inside the block too.

    A user's own settings of Fast DDS, and any other middleware, are left as they are.
    """
    is_fast_dds = "fastrtps" in get_rmw_implementation_identifier()
    with tempfile.TemporaryDirectory(prefix="ouro-") as folder:
        settings = {}
        if is_fast_dds and not any(map(os.environ.get, _USERS_SETTINGS)):
            settings["FASTDDS_BUILTIN_TRANSPORTS"] = "UDPv4"
            if os.environ.get(_RANGE) == "LOCALHOST" and not os.environ.get("ROS_STATIC_PEERS"):
                (profile := Path(folder, "profile.xml")).write_text(_LOCALHOST_PROFILE)
                settings = {_RANGE: "SYSTEM_DEFAULT", **dict.fromkeys(_PROFILE_FILES, str(profile))}
        before = {name: os.environ[name] for name in settings if name in os.environ}
        os.environ.update(settings)
        try:
            yield
        finally:
            for name in settings:
                del os.environ[name]
            os.environ.update(before)
