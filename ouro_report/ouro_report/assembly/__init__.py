"""The automatic calibration, which explains its own routines with the replays of `fit/`."""
