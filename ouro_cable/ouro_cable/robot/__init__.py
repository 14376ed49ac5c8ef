"""These modules model Ouro's own wiring. The general cable tool knows nothing of Ouro."""
