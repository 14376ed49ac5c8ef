"""The compiled part of the solver: a discrete elastic rod, stepped by Newton's method."""
