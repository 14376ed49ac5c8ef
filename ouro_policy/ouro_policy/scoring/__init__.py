"""Scoring behaviors on simulated builds."""
