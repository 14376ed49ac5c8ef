"""A scene describes cables, what holds them, and what surrounds them."""
