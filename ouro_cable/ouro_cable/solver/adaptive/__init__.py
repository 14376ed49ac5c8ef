"""Adaptive cables, which solve only the joints that matter and lock the rest."""
