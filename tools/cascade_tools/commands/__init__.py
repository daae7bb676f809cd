"""One module per command. Each has `add_arguments(parser)` and `run(args) -> exit status`."""
