"""Finding a robot's assembly mistakes from how it moves on a desk."""
