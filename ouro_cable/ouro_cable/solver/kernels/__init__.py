"""The compiled kernels step a discrete elastic rod by Newton's method."""
