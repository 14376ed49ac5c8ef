"""Ouro's behaviors: training, scoring, scripts, and the policy node."""
