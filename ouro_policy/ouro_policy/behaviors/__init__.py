"""Behaviors, which turn telemetry into servo angles."""
