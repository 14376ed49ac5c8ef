"""A grid of trainings and scores, from one file to one table."""
