"""Driving at a commanded speed, or to a point: a designed controller for each shape."""

from ouro_policy.behaviors.drive.behavior import SPEED_TIMEOUT, Drive
from ouro_policy.behaviors.drive.strap import CRAWL_TOP_SPEED
from ouro_policy.behaviors.drive.wheel import WHEEL_TOP_SPEED

__all__ = ["CRAWL_TOP_SPEED", "SPEED_TIMEOUT", "WHEEL_TOP_SPEED", "Drive"]
