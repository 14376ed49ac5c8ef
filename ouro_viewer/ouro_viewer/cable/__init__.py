"""The page for playing cables."""
