"""From markers to poses: pairing, one frame, a whole trial, and the fit of a skeleton."""
