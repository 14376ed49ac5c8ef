"""The commands that start, drive and check a robot."""
