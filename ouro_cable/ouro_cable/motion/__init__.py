"""These modules make the cycle that cables follow, from keyframes, arrays or a robot's bag."""
