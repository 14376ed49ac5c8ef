"""Environments and training. Only this and `scoring` use the simulator."""
