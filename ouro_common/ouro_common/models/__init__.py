"""The files that describe a robot or its surroundings: URDF, MJCF and meshes."""
