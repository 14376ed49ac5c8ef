"""What the simulated and the real Ouro share: types, safety and the topic contract."""

from ouro_common.errors import OuroError
from ouro_core.backend import Backend, Command, Status, Telemetry

__all__ = ["Backend", "Command", "OuroError", "Status", "Telemetry"]
