"""Terrain: the pieces of a world file, the ground that is drawn from them, and MuJoCo's shapes."""

from ouro_sim.terrain.pieces import Terrain

__all__ = ["Terrain"]
