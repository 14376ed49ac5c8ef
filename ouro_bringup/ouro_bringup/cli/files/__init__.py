"""The commands that write a report, a model or the examples."""
