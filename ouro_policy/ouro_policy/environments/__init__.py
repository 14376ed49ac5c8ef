"""Tasks as episodes, and as Gymnasium environments on simulated robots or a real one."""
