"""Ouro's own wiring. The rest of this package knows nothing of Ouro."""
