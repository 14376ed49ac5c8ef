"""Policies to and from other tools."""
