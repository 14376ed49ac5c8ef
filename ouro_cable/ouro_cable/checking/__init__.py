"""Check an answer: against finer solves, over repeated cycles, and within tolerances."""
