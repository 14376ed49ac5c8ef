"""Ouro in MuJoCo, many robots at once, and the sim node."""
