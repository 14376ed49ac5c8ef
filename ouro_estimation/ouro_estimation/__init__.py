"""Estimates the shape and motion of a robot that has no joint sensors."""
