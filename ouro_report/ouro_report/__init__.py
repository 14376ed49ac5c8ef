"""Explaining a recorded run, and fitting the simulator to it."""
