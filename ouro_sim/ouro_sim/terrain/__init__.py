"""Terrain: the pieces of a world file, the ground that is drawn from them, and MuJoCo's shapes."""

from ouro_sim.terrain.pieces import MAX_PIECES, MAX_POINTS, Terrain

__all__ = ["MAX_PIECES", "MAX_POINTS", "Terrain"]
