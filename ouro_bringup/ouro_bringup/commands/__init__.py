"""The subcommands of `ouro`: each has `configure(parser)` and `run(args)`."""
