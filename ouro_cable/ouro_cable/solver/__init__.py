"""Solving cables: building a rod from its settings, and stepping it through a cycle."""
