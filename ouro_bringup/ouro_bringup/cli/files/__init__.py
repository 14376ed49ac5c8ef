"""The commands that write a report, a fitted profile, a model or the examples."""
