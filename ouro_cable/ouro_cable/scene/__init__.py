"""What a scene says: its cables, what holds them, and what surrounds them."""
