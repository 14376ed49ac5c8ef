"""The compiled minimisers. Nothing here checks its arguments."""
