"""Films of simulated runs."""
