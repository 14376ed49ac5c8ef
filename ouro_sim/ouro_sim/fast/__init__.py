"""The fast engine: the body in its own plane, with several robots in each vector instruction."""
