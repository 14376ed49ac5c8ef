"""Whole trials: cleaning their markers, solving them, and fitting a skeleton to them."""
