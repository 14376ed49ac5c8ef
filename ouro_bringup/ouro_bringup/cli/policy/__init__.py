"""The commands that train, score and convert policies."""
