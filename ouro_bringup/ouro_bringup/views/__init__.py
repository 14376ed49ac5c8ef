"""Browser views, served on loopback."""
