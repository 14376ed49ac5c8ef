"""The page for posing and solving a skeleton."""
