"""OpenSim's files: models, setups for its IK and scale tools, and motions."""
