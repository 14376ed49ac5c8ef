"""How an OpenSim model moves: its joints, coordinates, functions and constraints."""
