"""The answer of a cable replay, as a page."""
