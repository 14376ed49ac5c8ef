"""Showing the robot, skeletons and cables, in a browser or a film."""
