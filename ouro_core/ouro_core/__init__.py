"""What the simulated and the real Ouro share: types, safety and the topic contract."""

from ouro_core.backend import Backend, Command, Status, Telemetry
from ouro_core.errors import OuroError

__all__ = ["Backend", "Command", "OuroError", "Status", "Telemetry"]
