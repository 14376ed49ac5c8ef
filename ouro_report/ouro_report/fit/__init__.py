"""Fitting the simulator to a recorded run."""
