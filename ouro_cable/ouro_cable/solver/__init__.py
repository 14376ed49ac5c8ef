"""The solver builds a rod from a cable's settings, and steps it through a cycle."""
