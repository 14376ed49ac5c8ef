"""The cycle that cables follow, from keyframes, arrays, or a robot and its bag."""
